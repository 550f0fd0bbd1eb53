// RUN: firn-opt %s --expand-ops | FileCheck %s

// CHECK-LABEL: func @letters_become_loops
// CHECK:         firn.map (%[[I:.*]] < 2, %[[J:.*]] < 5)
// CHECK:           firn.reduce addf contraction (%[[K:.*]] < 3)
// CHECK:             firn.load %arg0[%[[K]], %[[I]]]
// CHECK:             firn.load %arg1[%[[K]], %[[J]]]
func.func @letters_become_loops(%a: tensor<3x2xf32>, %b: tensor<3x5xf32>) -> tensor<2x5xf32> {
  %0 = firn.contract "ki,kj->ij" %a, %b : tensor<3x2xf32>, tensor<3x5xf32> to tensor<2x5xf32>
  return %0 : tensor<2x5xf32>
}

// CHECK-LABEL: func @only_a_padded_side_is_guarded
// CHECK:         firn.reduce addf contraction (%{{.*}} < 3)
// CHECK:           arith.cmpi
// CHECK-NOT:       arith.cmpi
// CHECK:           scf.if
// CHECK:             firn.reduce addf contraction (%{{.*}} < 2)
func.func @only_a_padded_side_is_guarded(%x: tensor<1x8x2xf32>, %w: tensor<3x2x4xf32>) -> tensor<1x7x4xf32> {
  %0 = firn.conv %x, %w strides [1] dilations [1] padding [1, 0] groups 1
      : tensor<1x8x2xf32>, tensor<3x2x4xf32> to tensor<1x7x4xf32>
  return %0 : tensor<1x7x4xf32>
}
