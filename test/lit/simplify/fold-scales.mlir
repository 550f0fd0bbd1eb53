// RUN: firn-opt %s --lower-tf --fold-scales | FileCheck %s

// CHECK-LABEL: func @scale_moves_into_weights_and_bias
// CHECK-DAG:     %[[WEIGHTS:.*]] = firn.constant dense<{{\[}}[1.000000e+01, 2.000000e+02], [3.000000e+01, 4.000000e+02]]>
// CHECK-DAG:     %[[BIAS:.*]] = firn.constant dense<[5.000000e+01, 6.000000e+02]>
// CHECK:         firn.contract {{.*}} %arg0, %[[WEIGHTS]]
// CHECK:         firn.load %[[BIAS]]
// CHECK-NEXT:    arith.addf
// CHECK-NOT:     arith.mulf
func.func @scale_moves_into_weights_and_bias(%x: tensor<?x2xf32>) -> tensor<*xf32> {
  %w = "tf.Const"() {dtype = f32, value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "tf.Const"() {dtype = f32, value = dense<[5.0, 6.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %s = "tf.Const"() {dtype = f32, value = dense<[10.0, 100.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tf.MatMul"(%x, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<*xf32>
  %1 = "tf.BiasAdd"(%0, %b) : (tensor<*xf32>, tensor<2xf32>) -> tensor<*xf32>
  %2 = "tf.Mul"(%s, %1) : (tensor<2xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// CHECK-LABEL: func @scale_of_rows_stays
// CHECK:         firn.contract
// CHECK:         arith.mulf
func.func @scale_of_rows_stays(%x: tensor<2x2xf32>) -> tensor<*xf32> {
  %w = "tf.Const"() {dtype = f32, value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %s = "tf.Const"() {dtype = f32, value = dense<[[10.0], [100.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %0 = "tf.MatMul"(%x, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<*xf32>
  %1 = "tf.Mul"(%0, %s) : (tensor<*xf32>, tensor<2x1xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
