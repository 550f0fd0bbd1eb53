// RUN: firn-opt %s --cpu-widen-convolutions="triple=x86_64-linux-gnu cpu=x86-64-v4" | FileCheck %s

// CHECK-LABEL: func @taps_become_features
// CHECK:         firn.conv {{.*}} strides [2, 1] {{.*}} tensor<5x1x32x15xf32> to tensor<1x32x64x15xf32>
// CHECK:         firn.reduce addf
func.func @taps_become_features(%x: tensor<1x64x64x32xf32>, %w: tensor<5x5x32x3xf32>) -> tensor<1x32x32x3xf32> {
  %0 = firn.conv %x, %w strides [2, 2] dilations [1, 1] padding [1, 2, 1, 2] groups 1
      : tensor<1x64x64x32xf32>, tensor<5x5x32x3xf32> to tensor<1x32x32x3xf32>
  return %0 : tensor<1x32x32x3xf32>
}

// CHECK-LABEL: func @a_filter_as_wide_as_the_image_stays
// CHECK-NEXT:    firn.conv {{.*}} to tensor<1x62x1x2xf32>
func.func @a_filter_as_wide_as_the_image_stays(%x: tensor<1x64x40x2xf32>, %w: tensor<3x40x2x2xf32>) -> tensor<1x62x1x2xf32> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [0, 0, 0, 0] groups 1
      : tensor<1x64x40x2xf32>, tensor<3x40x2x2xf32> to tensor<1x62x1x2xf32>
  return %0 : tensor<1x62x1x2xf32>
}

// CHECK-LABEL: func @colours_are_blurred_along_rows
// CHECK:         firn.map (%{{.*}} < 1, %{{.*}} < 48, %{{.*}} < 3, %{{.*}} < 1, %{{.*}} < 64)
// CHECK:           firn.reduce addf contraction
func.func @colours_are_blurred_along_rows(%x: tensor<1x48x64x3xf32>, %w: tensor<5x5x1x3xf32>) -> tensor<1x48x64x3xf32> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [2, 2, 2, 2] groups 3
      : tensor<1x48x64x3xf32>, tensor<5x5x1x3xf32> to tensor<1x48x64x3xf32>
  return %0 : tensor<1x48x64x3xf32>
}

// CHECK-LABEL: func @small_groups_come_last
// CHECK:         firn.map (%{{.*}} < 1, %{{.*}} < 8, %{{.*}} < 8, %{{.*}} < 2, %{{.*}} < 32)
// CHECK-NEXT:      firn.reduce addf contraction
func.func @small_groups_come_last(%x: tensor<1x10x10x128xf32>, %w: tensor<3x3x4x64xf32>) -> tensor<1x8x8x64xf32> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [0, 0, 0, 0] groups 32
      : tensor<1x10x10x128xf32>, tensor<3x3x4x64xf32> to tensor<1x8x8x64xf32>
  return %0 : tensor<1x8x8x64xf32>
}

// CHECK-LABEL: func @full_vectors_stay
// CHECK-NEXT:    firn.conv {{.*}} to tensor<1x64x64x16xf32>
func.func @full_vectors_stay(%x: tensor<1x64x64x8xf32>, %w: tensor<3x3x8x16xf32>) -> tensor<1x64x64x16xf32> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1
      : tensor<1x64x64x8xf32>, tensor<3x3x8x16xf32> to tensor<1x64x64x16xf32>
  return %0 : tensor<1x64x64x16xf32>
}
