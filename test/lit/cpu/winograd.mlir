// RUN: firn-opt %s --cpu-winograd="triple=x86_64-linux-gnu cpu=x86-64-v3" | FileCheck %s

// CHECK-LABEL: func @bands_of_tiles_take_the_activation_along
// CHECK:         firn.strips
// CHECK-NEXT:    ^bb0(%{{.*}}: index {{.*}}, %[[SO_FAR:[a-z0-9]+]]: tensor
//   The input transform, and the search for values that it must not see.
// CHECK:           firn.update %{{.*}} (%{{.*}} < [[BAND:[0-9]+]], %{{.*}} < 32)
// CHECK:           firn.reduce maxs
//   Sixteen matrix products.
// CHECK:           firn.update %{{.*}} (%{{.*}} < 16, %{{.*}} < [[BAND]], %{{.*}} < 32)
// CHECK-NEXT:        firn.reduce addf contraction (%{{.*}} < 32)
//   The output transform.
// CHECK:           %[[FAST:.*]] = firn.update %[[SO_FAR]]
// CHECK-COUNT-4:     math.tanh
//   The plain sum, over no tiles unless there was such a value.
// CHECK:           firn.update %[[FAST]] (%{{.*}} < %{{.*}}, %{{.*}} < 2, %{{.*}} < 2, %{{.*}} < 32)
// CHECK:             math.tanh
func.func @bands_of_tiles_take_the_activation_along(%x: tensor<1x32x32x32xf32>) -> tensor<1x32x32x32xf32> {
  %w = firn.constant dense<0.5> : tensor<3x3x32x32xf32>
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1 {firn.tile = array<i64: 2, 2>}
      : tensor<1x32x32x32xf32>, tensor<3x3x32x32xf32> to tensor<1x32x32x32xf32>
  %1 = firn.map (%n < 1, %i < 32, %j < 32, %f < 32) {
    %v = firn.load %0[%n, %i, %j, %f] : tensor<1x32x32x32xf32>
    %t = math.tanh %v : f32
    firn.yield %t : f32
  } : tensor<1x32x32x32xf32>
  return %1 : tensor<1x32x32x32xf32>
}

// CHECK-LABEL: func @a_pool_joins_the_output_transform
// CHECK-NOT:     tensor<1x8x8x32xf32>
// CHECK:         arith.maximumf
// CHECK-NOT:     firn.reduce maximumf
// CHECK:         return
func.func @a_pool_joins_the_output_transform(%x: tensor<1x10x10x32xf32>) -> tensor<1x4x4x32xf32> {
  %c2 = arith.constant 2 : index
  %w = firn.constant dense<0.5> : tensor<3x3x32x32xf32>
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [0, 0, 0, 0] groups 1 {firn.tile = array<i64: 4, 4>}
      : tensor<1x10x10x32xf32>, tensor<3x3x32x32xf32> to tensor<1x8x8x32xf32>
  %1 = firn.map (%n < 1, %i < 4, %j < 4, %f < 32) {
    %most = firn.reduce maximumf (%di < 2, %dj < 2) {
      %top = arith.muli %i, %c2 : index
      %row = arith.addi %top, %di : index
      %left = arith.muli %j, %c2 : index
      %column = arith.addi %left, %dj : index
      %v = firn.load %0[%n, %row, %column, %f] : tensor<1x8x8x32xf32>
      firn.yield %v : f32
    } : f32
    firn.yield %most : f32
  } : tensor<1x4x4x32xf32>
  return %1 : tensor<1x4x4x32xf32>
}

// RUN: firn-opt %s --cpu-winograd="triple=x86_64-linux-gnu cpu=x86-64-v3" --normalize-loops \
// RUN:   --cpu-pack-weights="triple=x86_64-linux-gnu cpu=x86-64-v3" | FileCheck %s --check-prefix=PACKED

// PACKED-LABEL: func @scratch_keeps_a_static_size_with_one_feature
// PACKED-NOT:     tensor.empty(%
func.func @scratch_keeps_a_static_size_with_one_feature(%x: tensor<1x172x88x33xf32>, %w: tensor<3x3x33x1xf32>) -> tensor<1x172x88x1xf32> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1 {firn.tile = array<i64: 4, 4>}
      : tensor<1x172x88x33xf32>, tensor<3x3x33x1xf32> to tensor<1x172x88x1xf32>
  return %0 : tensor<1x172x88x1xf32>
}
