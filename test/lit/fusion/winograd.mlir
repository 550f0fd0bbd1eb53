// RUN: firn-opt %s --lower-tf --expand-ops --fuse --winograd | FileCheck %s

// CHECK-LABEL: func @wide_convolution_takes_its_activation_along
//   The input transform, and the search for values that it must not see.
// CHECK:         firn.update %{{.*}} (%{{.*}} < 1, %{{.*}} < 4, %{{.*}} < 4, %{{.*}} < 32)
// CHECK:         firn.reduce maxs
//   Sixteen matrix products.
// CHECK:         firn.update %{{.*}} (%{{.*}} < 2, %{{.*}} < 16, %{{.*}} < 8, %{{.*}} < 32)
// CHECK-NEXT:      firn.reduce addf contraction (%{{.*}} < 32)
//   The output transform.
// CHECK:         %[[FAST:.*]] = firn.update
// CHECK-COUNT-4:   math.tanh
//   The plain sum, over no images unless there was such a value.
// CHECK:         firn.update %[[FAST]] (%{{.*}} < %{{.*}}, %{{.*}} < 8, %{{.*}} < 8, %{{.*}} < 32)
// CHECK:           math.tanh
func.func @wide_convolution_takes_its_activation_along(%x: tensor<1x8x8x32xf32>) -> tensor<*xf32> {
  %w = "tf.Const"() {dtype = f32, value = dense<0.5> : tensor<3x3x32x32xf32>} : () -> tensor<3x3x32x32xf32>
  %0 = "tf.Conv2D"(%x, %w) {strides = [1, 1, 1, 1], padding = "SAME"}
      : (tensor<1x8x8x32xf32>, tensor<3x3x32x32xf32>) -> tensor<*xf32>
  %1 = "tf.Tanh"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
