// RUN: firn-opt %s --normalize-loops --outline-kernels --cpu-fold-constants | FileCheck %s

// CHECK-LABEL: func @squares_are_folded
// CHECK-NEXT:    firn.constant dense_resource<[[SQUARES:.*]]> : tensor<3xi8>
// CHECK-NEXT:    return
func.func @squares_are_folded() -> tensor<3xi8> {
  %0 = firn.constant dense<[2, 3, 4]> : tensor<3xi8>
  %1 = firn.map (%i < 3) {
    %v = firn.load %0[%i] : tensor<3xi8>
    %square = arith.muli %v, %v : i8
    firn.yield %square : i8
  } : tensor<3xi8>
  return %1 : tensor<3xi8>
}

// CHECK-LABEL: func @large_broadcast_is_not
// CHECK:         firn.launch
func.func @large_broadcast_is_not() -> tensor<1000000x3xi8> {
  %0 = firn.constant dense<[2, 3, 4]> : tensor<3xi8>
  %1 = firn.map (%row < 1000000, %i < 3) {
    %v = firn.load %0[%i] : tensor<3xi8>
    firn.yield %v : i8
  } : tensor<1000000x3xi8>
  return %1 : tensor<1000000x3xi8>
}

// The first four bytes are the alignment.
// CHECK: [[SQUARES]]: "0x40000000040910"
