// What cannot be right for any input is an error at compile time.

// RUN: firn-opt %s --lower-tf --split-input-file --verify-diagnostics

func.func @unread_attribute(%x: tensor<6xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{the attribute 'ceiling' is not supported}}
  %y = "tf.Relu"(%x) {ceiling = 6} : (tensor<6xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @check_that_must_fail(%x: tensor<6xf32>) -> tensor<*xf32> {
  %shape = "tf.Const"() {dtype = i32, value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  // expected-error @+1 {{cannot reshape 6 elements to a shape of 4 elements}}
  %y = "tf.Reshape"(%x, %shape)
      : (tensor<6xf32>, tensor<1xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @rule_that_gives_no_outputs(%x: tensor<6xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {dtype = i32, value = dense<3> : tensor<i32>} : () -> tensor<i32>
  // expected-error @+1 {{axis 3 is out of range for a tensor of rank 1}}
  %y:2 = "tf.Split"(%axis, %x) {num_split = 2}
      : (tensor<i32>, tensor<6xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %y#0 : tensor<*xf32>
}

// -----

func.func @axes_after_a_refusal(%x: tensor<?x?xf32>, %axes: tensor<?xi32>) -> tensor<*xf32> {
  // expected-error @+1 {{the attribute 'keep_dims' holds a value of the wrong kind}}
  %y = "tf.Sum"(%x, %axes) {keep_dims = "yes"}
      : (tensor<?x?xf32>, tensor<?xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @shape_of_too_many_sizes(%x: tensor<6xf32>, %shape: tensor<65536xi32>) -> tensor<*xf32> {
  // expected-error @+2 {{must have a small size}}
  // expected-note @+1 {{fixed shape}}
  %y = "tf.Reshape"(%x, %shape)
      : (tensor<6xf32>, tensor<65536xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @integers_meet_an_infinite_literal(%x: tensor<6xi32>) -> tensor<*xi32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>, dtype = i32} : () -> tensor<i32>
  // expected-error @+1 {{needs floating-point numbers, not int32}}
  %y = "tf.CumulativeLogsumexp"(%x, %zero) : (tensor<6xi32>, tensor<i32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}

// -----

func.func @image_size_that_is_a_matrix(%size: tensor<?x3xi32>, %boxes: tensor<1x1x4xf32>) -> tensor<*xi32> {
  // expected-error @+1 {{image_size must have the shape [3], not [?, 3]}}
  %crop:3 = "tf.SampleDistortedBoundingBox"(%size, %boxes)
      : (tensor<?x3xi32>, tensor<1x1x4xf32>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xf32>)
  return %crop#0 : tensor<*xi32>
}
