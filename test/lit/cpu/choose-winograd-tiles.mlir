// RUN: firn-opt %s --cpu-choose-winograd-tiles="triple=x86_64-linux-gnu cpu=x86-64-v3" | FileCheck %s

// CHECK-LABEL: func @a_large_image_takes_large_tiles
// CHECK:         firn.tile = array<i64: 4, 4>
func.func @a_large_image_takes_large_tiles(%x: tensor<1x56x56x64xf32>) -> tensor<1x56x56x64xf32> {
  %w = firn.constant dense<0.5> : tensor<3x3x64x64xf32>
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1
      : tensor<1x56x56x64xf32>, tensor<3x3x64x64xf32> to tensor<1x56x56x64xf32>
  return %0 : tensor<1x56x56x64xf32>
}

// CHECK-LABEL: func @large_weights_take_small_tiles
// CHECK:         firn.tile = array<i64: 2, 2>
func.func @large_weights_take_small_tiles(%x: tensor<1x4x4x512xf32>) -> tensor<1x4x4x512xf32> {
  %w = firn.constant dense<0.5> : tensor<3x3x512x512xf32>
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1
      : tensor<1x4x4x512xf32>, tensor<3x3x512x512xf32> to tensor<1x4x4x512xf32>
  return %0 : tensor<1x4x4x512xf32>
}

// CHECK-LABEL: func @one_dimension_takes_long_tiles
// CHECK:         firn.tile = array<i64: 1, 6>
func.func @one_dimension_takes_long_tiles(%x: tensor<1x1x600x64xf32>) -> tensor<1x1x600x64xf32> {
  %w = firn.constant dense<0.5> : tensor<1x3x64x64xf32>
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [0, 0, 1, 1] groups 1
      : tensor<1x1x600x64xf32>, tensor<1x3x64x64xf32> to tensor<1x1x600x64xf32>
  return %0 : tensor<1x1x600x64xf32>
}

// CHECK-LABEL: func @one_channel_is_not_worth_transforming
// CHECK-NOT:     firn.tile
func.func @one_channel_is_not_worth_transforming(%x: tensor<1x28x28x1xf32>) -> tensor<1x28x28x32xf32> {
  %w = firn.constant dense<0.5> : tensor<3x3x1x32xf32>
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1
      : tensor<1x28x28x1xf32>, tensor<3x3x1x32xf32> to tensor<1x28x28x32xf32>
  return %0 : tensor<1x28x28x32xf32>
}
