// RUN: firn-opt %s --normalize-loops --outline-kernels | FileCheck %s

// CHECK-LABEL: func @slices_at_other_offsets_share_a_kernel
// CHECK:         firn.launch @kernel0(%c16, %arg0
// CHECK:         firn.launch @kernel0(%c32, %arg0
// CHECK:       func private @kernel0
// CHECK-NOT:   func private
func.func @slices_at_other_offsets_share_a_kernel(%x: tensor<3x16xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %0 = firn.map (%i < 16) {
    %v = firn.load %x[%c1, %i] : tensor<3x16xf32>
    firn.yield %v : f32
  } : tensor<16xf32>
  %1 = firn.map (%i < 16) {
    %v = firn.load %x[%c2, %i] : tensor<3x16xf32>
    firn.yield %v : f32
  } : tensor<16xf32>
  return %0, %1 : tensor<16xf32>, tensor<16xf32>
}
