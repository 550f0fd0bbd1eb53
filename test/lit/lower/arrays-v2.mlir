// Old TensorArrays have handles that are strings. Small ones leave no code.

// RUN: firn-opt %s --lower-tf | FileCheck %s

// CHECK-LABEL: func @read_of_a_write
// CHECK-NEXT:    %[[SEVEN:.*]] = firn.constant dense<7> : tensor<i32>
// CHECK-NEXT:    return %[[SEVEN]]
func.func @read_of_a_write() -> tensor<*xi32> {
  %one = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %seven = "tf.Const"() {dtype = i32, value = dense<7> : tensor<i32>} : () -> tensor<i32>
  %flow = "tf.Const"() {dtype = f32, value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %array = "tf.TensorArrayV2"(%seven) {dtype = i32} : (tensor<i32>) -> tensor<*x!tf.string>
  %alias = "tf.Identity"(%array) : (tensor<*x!tf.string>) -> tensor<*x!tf.string>
  %written = "tf.TensorArrayWriteV2"(%alias, %one, %seven, %flow)
      : (tensor<*x!tf.string>, tensor<i32>, tensor<i32>, tensor<f32>) -> tensor<*xf32>
  %y = "tf.TensorArrayReadV2"(%array, %one, %written) {dtype = i32}
      : (tensor<*x!tf.string>, tensor<i32>, tensor<*xf32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}
