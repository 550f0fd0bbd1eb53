// RUN: firn-opt %s --infer-tf-types --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @sizes_reach_the_result
// CHECK-SAME:    -> tensor<?x6xf32>
// CHECK:         "tf.Shape"{{.*}} -> tensor<2xi32>
// CHECK:         "tf.Reshape"{{.*}} -> tensor<?x6xf32>
func.func @sizes_reach_the_result(%x: tensor<?x6xf32>) -> tensor<*xf32> {
  %shape = "tf.Shape"(%x) : (tensor<?x6xf32>) -> tensor<*xi32>
  %y = "tf.Reshape"(%x, %shape) : (tensor<?x6xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: func @as_far_as_lowering_gets
// CHECK:         "tf.Tanh"{{.*}} -> tensor<6xf32>
// CHECK:         "tf.Relu"{{.*}} -> tensor<*xf32>
func.func @as_far_as_lowering_gets(%x: tensor<6xf32>) -> tensor<*xf32> {
  %y = "tf.Tanh"(%x) : (tensor<6xf32>) -> tensor<*xf32>
  // expected-warning @+1 {{the attribute 'ceiling' is not supported}}
  %z = "tf.Relu"(%y) {ceiling = 6} : (tensor<*xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}
