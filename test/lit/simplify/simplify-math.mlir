// RUN: firn-opt %s --lower-tf --fuse --simplify-math | FileCheck %s

// CHECK-LABEL: func @swish_is_one_division
// CHECK:         %[[X:.*]] = math.tanh
// CHECK:         %[[Y:.*]] = arith.divf %[[X]]
// CHECK-NEXT:    firn.yield %[[Y]]
func.func @swish_is_one_division(%x: tensor<100xf32>) -> tensor<*xf32> {
  %0 = "tf.Tanh"(%x) : (tensor<100xf32>) -> tensor<*xf32>
  %1 = "tf.Sigmoid"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "tf.Mul"(%0, %1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// CHECK-LABEL: func @only_a_division_before_erf_becomes_a_product
// CHECK:         arith.mulf
// CHECK:         math.erf
// CHECK:         arith.divf
func.func @only_a_division_before_erf_becomes_a_product(%x: tensor<100xf32>) -> tensor<*xf32> {
  %three = "tf.Const"() {dtype = f32, value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.RealDiv"(%x, %three) : (tensor<100xf32>, tensor<f32>) -> tensor<*xf32>
  %1 = "tf.Erf"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "tf.RealDiv"(%1, %three) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}
