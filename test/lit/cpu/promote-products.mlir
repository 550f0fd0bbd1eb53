// RUN: firn-opt %s --cpu-promote-products="triple=x86_64-linux-gnu cpu=x86-64-v4" | FileCheck %s --check-prefixes=CHECK,WIDE
// RUN: firn-opt %s --cpu-promote-products="triple=x86_64-linux-gnu cpu=znver4" | FileCheck %s --check-prefixes=CHECK,NARROW

// CHECK-LABEL: func @many_rows
// CHECK-COUNT-2: arith.extf {{.*}} f16 to f32
// CHECK:         firn.contract {{.*}} to tensor<32x48xf32>
// CHECK:         arith.truncf {{.*}} f32 to f16
func.func @many_rows(%x: tensor<32x64xf16>, %w: tensor<64x48xf16>) -> tensor<32x48xf16> {
  %0 = firn.contract "ik,kj->ij" %x, %w : tensor<32x64xf16>, tensor<64x48xf16> to tensor<32x48xf16>
  return %0 : tensor<32x48xf16>
}

// CHECK-LABEL: func @one_row
// CHECK-NEXT:    firn.contract {{.*}} to tensor<1x48xf16>
func.func @one_row(%x: tensor<1x64xf16>, %w: tensor<64x48xf16>) -> tensor<1x48xf16> {
  %0 = firn.contract "ik,kj->ij" %x, %w : tensor<1x64xf16>, tensor<64x48xf16> to tensor<1x48xf16>
  return %0 : tensor<1x48xf16>
}

// CHECK-LABEL: func @depthwise
// CHECK-NEXT:    firn.conv {{.*}} to tensor<1x16x16x32xf16>
func.func @depthwise(%x: tensor<1x16x16x32xf16>, %w: tensor<5x5x1x32xf16>) -> tensor<1x16x16x32xf16> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [2, 2, 2, 2] groups 32
      : tensor<1x16x16x32xf16>, tensor<5x5x1x32xf16> to tensor<1x16x16x32xf16>
  return %0 : tensor<1x16x16x32xf16>
}

// CHECK-LABEL: func @bfloat16
// WIDE:          firn.conv {{.*}} to tensor<1x16x16x32xf32>
// NARROW-NEXT:   firn.conv {{.*}} to tensor<1x16x16x32xbf16>
func.func @bfloat16(%x: tensor<1x16x16x8xbf16>, %w: tensor<3x3x8x32xbf16>) -> tensor<1x16x16x32xbf16> {
  %0 = firn.conv %x, %w strides [1, 1] dilations [1, 1] padding [1, 1, 1, 1] groups 1
      : tensor<1x16x16x8xbf16>, tensor<3x3x8x32xbf16> to tensor<1x16x16x32xbf16>
  return %0 : tensor<1x16x16x32xbf16>
}
