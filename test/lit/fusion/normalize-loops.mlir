// RUN: firn-opt %s --normalize-loops | FileCheck %s

// CHECK-LABEL: func @loops_that_walk_as_one_are_merged
// CHECK:         %[[ROWS:.*]] = arith.muli %dim, %c5
// CHECK:         firn.update %{{.*}} (%{{.*}} < %[[ROWS]], %[[C:.*]] < 8)
// CHECK:           firn.load %arg1[%[[C]]]
func.func @loops_that_walk_as_one_are_merged(%x: tensor<?x1x5x8xf32>, %b: tensor<8xf32>) -> tensor<?x1x5x8xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x1x5x8xf32>
  %0 = firn.map (%i < %n, %h < 1, %w < 5, %c < 8) {
    %v = firn.load %x[%i, %h, %w, %c] : tensor<?x1x5x8xf32>
    %bias = firn.load %b[%c] : tensor<8xf32>
    %sum = arith.addf %v, %bias : f32
    firn.yield %sum : f32
  } : tensor<?x1x5x8xf32>
  return %0 : tensor<?x1x5x8xf32>
}

// CHECK-LABEL: func @a_shifted_division_is_left_to_the_phase
// CHECK:         firn.update %{{.*}} (%{{.*}} < 12, %[[PHASE:.*]] < 2)
// CHECK:           %[[SHIFTED:.*]] = arith.addi %[[PHASE]], %c1
// CHECK:           arith.divui %[[SHIFTED]], %c2
func.func @a_shifted_division_is_left_to_the_phase(%x: tensor<13xf32>) -> tensor<24xf32> {
  %0 = firn.map (%i < 24) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %padded = arith.addi %i, %c1 : index
    %source = arith.divui %padded, %c2 : index
    %v = firn.load %x[%source] : tensor<13xf32>
    firn.yield %v : f32
  } : tensor<24xf32>
  return %0 : tensor<24xf32>
}

// CHECK-LABEL: func @division_splits_a_loop
// CHECK:         firn.update %{{.*}} (%[[OUTER:.*]] < 6, %{{.*}} < 4)
// CHECK-NOT:       arith.divui
// CHECK:           firn.load %arg0[%[[OUTER]]]
func.func @division_splits_a_loop(%x: tensor<6xf32>) -> tensor<24xf32> {
  %0 = firn.map (%i < 24) {
    %c4 = arith.constant 4 : index
    %source = arith.divui %i, %c4 : index
    %v = firn.load %x[%source] : tensor<6xf32>
    firn.yield %v : f32
  } : tensor<24xf32>
  return %0 : tensor<24xf32>
}
