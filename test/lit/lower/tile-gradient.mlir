// TensorFlow computes the shape and the axes of Tile's gradient in the graph.
// All that is left of it is one reduction of a view.

// RUN: firn-opt %s --lower-tf | FileCheck %s --implicit-check-not=firn.map \
// RUN:   --implicit-check-not=firn.update --implicit-check-not=xi32

// CHECK-LABEL: func @static_sizes
// CHECK-NEXT:    %[[COPIES:.*]] = firn.reshape %arg1 : tensor<10x12xf32> to tensor<2x5x4x3xf32>
// CHECK-NEXT:    %[[DX:.*]] = firn.map (%[[I:.*]] < 5, %[[J:.*]] < 3)
// CHECK-NEXT:      firn.reduce addf (%[[A:.*]] < 2, %[[B:.*]] < 4)
// CHECK-NEXT:        firn.load %[[COPIES]][%[[A]], %[[I]], %[[B]], %[[J]]]
// CHECK:         return %[[DX]]
func.func @static_sizes(%x: tensor<5x3xf32>, %dy: tensor<10x12xf32>) -> tensor<*xf32> {
  %multiples = "tf.Const"() {dtype = i32, value = dense<[2, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %swap = "tf.Const"() {dtype = i32, value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %open = "tf.Const"() {dtype = i32, value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %two = "tf.Const"() {dtype = i32, value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<5x3xf32>) -> tensor<*xi32>
  %stack = "tf.Pack"(%multiples, %shape) {N = 2}
      : (tensor<2xi32>, tensor<*xi32>) -> tensor<*xi32>
  %pairs = "tf.Transpose"(%stack, %swap)
      : (tensor<*xi32>, tensor<2xi32>) -> tensor<*xi32>
  %split = "tf.Reshape"(%pairs, %open)
      : (tensor<*xi32>, tensor<1xi32>) -> tensor<*xi32>
  %rank = "tf.Size"(%split) : (tensor<*xi32>) -> tensor<*xi32>
  %axes = "tf.Range"(%zero, %rank, %two)
      : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %copies = "tf.Reshape"(%dy, %split)
      : (tensor<10x12xf32>, tensor<*xi32>) -> tensor<*xf32>
  %dx = "tf.Sum"(%copies, %axes)
      : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %dx : tensor<*xf32>
}

// CHECK-LABEL: func @dynamic_batch
// CHECK:         %[[N:.*]] = tensor.dim %arg0
// CHECK:         %[[COPIES:.*]] = firn.reshape %arg1 sizes(%[[N]]) : tensor<?x12xf32> to tensor<2x?x4x3xf32>
// CHECK-NEXT:    %[[DX:.*]] = firn.map (%[[I:.*]] < %[[N]], %[[J:.*]] < 3)
// CHECK-NEXT:      firn.reduce addf (%[[A:.*]] < 2, %[[B:.*]] < 4)
// CHECK-NEXT:        firn.load %[[COPIES]][%[[A]], %[[I]], %[[B]], %[[J]]]
// CHECK:         return %[[DX]]
func.func @dynamic_batch(%x: tensor<?x3xf32>, %dy: tensor<?x12xf32>) -> tensor<*xf32> {
  %multiples = "tf.Const"() {dtype = i32, value = dense<[2, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %swap = "tf.Const"() {dtype = i32, value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %open = "tf.Const"() {dtype = i32, value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %two = "tf.Const"() {dtype = i32, value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<?x3xf32>) -> tensor<*xi32>
  %stack = "tf.Pack"(%multiples, %shape) {N = 2}
      : (tensor<2xi32>, tensor<*xi32>) -> tensor<*xi32>
  %pairs = "tf.Transpose"(%stack, %swap)
      : (tensor<*xi32>, tensor<2xi32>) -> tensor<*xi32>
  %split = "tf.Reshape"(%pairs, %open)
      : (tensor<*xi32>, tensor<1xi32>) -> tensor<*xi32>
  %rank = "tf.Size"(%split) : (tensor<*xi32>) -> tensor<*xi32>
  %axes = "tf.Range"(%zero, %rank, %two)
      : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %copies = "tf.Reshape"(%dy, %split)
      : (tensor<?x12xf32>, tensor<*xi32>) -> tensor<*xf32>
  %dx = "tf.Sum"(%copies, %axes)
      : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %dx : tensor<*xf32>
}
