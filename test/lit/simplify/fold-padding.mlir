// RUN: firn-opt %s --fold-padding | FileCheck %s

// CHECK-LABEL: func @zeros_become_padding
// CHECK-NOT:     firn.pad
// CHECK:         firn.conv %arg0, %arg1 {{.*}} padding [2, 1]
func.func @zeros_become_padding(%x: tensor<1x8x3xf32>, %w: tensor<3x3x4xf32>) -> tensor<1x9x4xf32> {
  %0 = firn.pad %x low [0, 1, 0] high [0, 1, 0] : tensor<1x8x3xf32> to tensor<1x10x3xf32>
  %1 = firn.conv %0, %w strides [1] dilations [1] padding [1, 0] groups 1
      : tensor<1x10x3xf32>, tensor<3x3x4xf32> to tensor<1x9x4xf32>
  return %1 : tensor<1x9x4xf32>
}

// CHECK-LABEL: func @padded_channels_stay
// CHECK:         firn.pad
func.func @padded_channels_stay(%x: tensor<1x8x2xf32>, %w: tensor<1x3x4xf32>) -> tensor<1x8x4xf32> {
  %0 = firn.pad %x low [0, 0, 1] high [0, 0, 0] : tensor<1x8x2xf32> to tensor<1x8x3xf32>
  %1 = firn.conv %0, %w strides [1] dilations [1] padding [0, 0] groups 1
      : tensor<1x8x3xf32>, tensor<1x3x4xf32> to tensor<1x8x4xf32>
  return %1 : tensor<1x8x4xf32>
}
