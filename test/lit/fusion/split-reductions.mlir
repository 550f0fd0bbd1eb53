// RUN: firn-opt %s --lower-tf --normalize-loops --split-reductions | FileCheck %s

// CHECK-LABEL: func @long_sum_is_done_in_chunks
// CHECK:         %[[PARTS:.*]] = firn.update %{{.*}} (%{{.*}} < 25)
// CHECK:           arith.minsi
// CHECK:           firn.load %arg0
// CHECK:         firn.reduce addf (%[[CHUNK:.*]] < 25)
// CHECK-NEXT:      firn.load %[[PARTS]][%[[CHUNK]]]
func.func @long_sum_is_done_in_chunks(%x: tensor<100001xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Sum"(%x, %axis) : (tensor<100001xf32>, tensor<i32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: func @many_sums_stay_whole
// CHECK:         firn.reduce addf (%{{.*}} < 100001)
func.func @many_sums_stay_whole(%x: tensor<1000x100001xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Sum"(%x, %axis) : (tensor<1000x100001xf32>, tensor<i32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
