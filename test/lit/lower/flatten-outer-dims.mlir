// TensorFlow wraps softmax and cross entropy in a subgraph that flattens all but
// the last dimension. All that is left of it is a view.

// RUN: firn-opt %s --lower-tf | FileCheck %s

// CHECK-LABEL: func @static_sizes
// CHECK-NEXT:    %[[ROWS:.*]] = firn.reshape %arg0 : tensor<2x3x5xf32> to tensor<6x5xf32>
// CHECK-NEXT:    return %[[ROWS]]
func.func @static_sizes(%x: tensor<2x3x5xf32>) -> tensor<*xf32> {
  %one = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %size = "tf.Const"() {dtype = i32, value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %open = "tf.Const"() {dtype = i32, value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %axis = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %rank = "tf.Rank"(%x) : (tensor<2x3x5xf32>) -> tensor<*xi32>
  %shape = "tf.Shape"(%x) : (tensor<2x3x5xf32>) -> tensor<*xi32>
  %last = "tf.Sub"(%rank, %one) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %begin = "tf.Pack"(%last) {N = 1} : (tensor<*xi32>) -> tensor<*xi32>
  %width = "tf.Slice"(%shape, %begin, %size)
      : (tensor<*xi32>, tensor<*xi32>, tensor<1xi32>) -> tensor<*xi32>
  %flat = "tf.ConcatV2"(%open, %width, %axis) {N = 2}
      : (tensor<1xi32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %rows = "tf.Reshape"(%x, %flat)
      : (tensor<2x3x5xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %rows : tensor<*xf32>
}

// The view's own size is the only arithmetic.
// CHECK-LABEL: func @dynamic_sizes
// CHECK-NEXT:    arith.constant
// CHECK-NEXT:    %[[A:.*]] = tensor.dim %arg0
// CHECK-NEXT:    arith.constant
// CHECK-NEXT:    %[[B:.*]] = tensor.dim %arg0
// CHECK-NEXT:    %[[COUNT:.*]] = arith.muli %[[B]], %[[A]]
// CHECK-NEXT:    %[[ROWS:.*]] = firn.reshape %arg0 sizes(%[[COUNT]]) : tensor<?x?x5xf32> to tensor<?x5xf32>
// CHECK-NEXT:    return %[[ROWS]]
func.func @dynamic_sizes(%x: tensor<?x?x5xf32>) -> tensor<*xf32> {
  %one = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %size = "tf.Const"() {dtype = i32, value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %open = "tf.Const"() {dtype = i32, value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %axis = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %rank = "tf.Rank"(%x) : (tensor<?x?x5xf32>) -> tensor<*xi32>
  %shape = "tf.Shape"(%x) : (tensor<?x?x5xf32>) -> tensor<*xi32>
  %last = "tf.Sub"(%rank, %one) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %begin = "tf.Pack"(%last) {N = 1} : (tensor<*xi32>) -> tensor<*xi32>
  %width = "tf.Slice"(%shape, %begin, %size)
      : (tensor<*xi32>, tensor<*xi32>, tensor<1xi32>) -> tensor<*xi32>
  %flat = "tf.ConcatV2"(%open, %width, %axis) {N = 2}
      : (tensor<1xi32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %rows = "tf.Reshape"(%x, %flat)
      : (tensor<?x?x5xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %rows : tensor<*xf32>
}
