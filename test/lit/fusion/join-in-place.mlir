// RUN: firn-opt %s --lower-tf --fuse --join-in-place | FileCheck %s

// CHECK-LABEL: func @a_skip_connection_is_read_where_it_is_joined
// CHECK:         %[[WHOLE:.*]] = tensor.empty() : tensor<100x256xf32>
// CHECK:         %[[SKIP:.*]] = firn.update %[[WHOLE]]
// CHECK:           math.tanh
// CHECK:         firn.map
// CHECK:           firn.load %[[SKIP]]
// CHECK:         %[[JOINED:.*]] = firn.update %[[SKIP]]
// CHECK-NOT:     firn.update
// CHECK:         return %[[JOINED]]
func.func @a_skip_connection_is_read_where_it_is_joined(%x: tensor<100x128xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %axis = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %skip = "tf.Tanh"(%x) : (tensor<100x128xf32>) -> tensor<*xf32>
  %other = "tf.Exp"(%skip) : (tensor<*xf32>) -> tensor<*xf32>
  %joined = "tf.ConcatV2"(%other, %skip, %axis) {N = 2} : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
  return %joined, %other : tensor<*xf32>, tensor<*xf32>
}
