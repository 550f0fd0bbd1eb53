// RUN: firn-opt %s --lower-tf --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @known_predicate_drops_a_side
// CHECK-NEXT:    return %arg0
func.func @known_predicate_drops_a_side(%x: tensor<6xf32>) -> tensor<*xf32> {
  %p = "tf.Const"() {dtype = i1, value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %y = tf.if %p : tensor<i1> -> tensor<*xf32> {
    tf.yield %x : tensor<6xf32>
  } else {
    %refused = "tf.Relu"(%x) {ceiling = 6} : (tensor<6xf32>) -> tensor<*xf32>
    tf.yield %refused : tensor<*xf32>
  }
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func @sizes_that_differ_follow_the_tensor
// CHECK:         scf.if %{{.*}} -> (tensor<?x3xf32>, index)
func.func @sizes_that_differ_follow_the_tensor(
    %p: tensor<i1>, %a: tensor<2x3xf32>, %b: tensor<5x3xf32>) -> tensor<*xf32> {
  %y = tf.if %p : tensor<i1> -> tensor<*xf32> {
    tf.yield %a : tensor<2x3xf32>
  } else {
    tf.yield %b : tensor<5x3xf32>
  }
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func @certain_failure_waits_for_its_branch
// CHECK:         scf.if
// CHECK:           firn.check %false, "", "cannot reshape
// CHECK:         return %arg1
func.func @certain_failure_waits_for_its_branch(%p: tensor<i1>, %x: tensor<6xf32>) -> tensor<*xf32> {
  %y = tf.if %p : tensor<i1> -> tensor<*xf32> {
    %shape = "tf.Const"() {dtype = i32, value = dense<2> : tensor<2xi32>} : () -> tensor<2xi32>
    %square = "tf.Reshape"(%x, %shape) : (tensor<6xf32>, tensor<2xi32>) -> tensor<*xf32>
    tf.yield %square : tensor<*xf32>
  } else {
    tf.yield %x : tensor<6xf32>
  }
  return %y : tensor<*xf32>
}

// -----

func.func @conflicting_ranks(%p: tensor<i1>, %a: tensor<6xf32>, %b: tensor<2x3xf32>) -> tensor<*xf32> {
  // expected-error @+2 {{has the shape [6] on one path and [2, 3] on another}}
  // expected-note @+1 {{reshape it to one rank}}
  %y = tf.if %p : tensor<i1> -> tensor<*xf32> {
    tf.yield %a : tensor<6xf32>
  } else {
    tf.yield %b : tensor<2x3xf32>
  }
  return %y : tensor<*xf32>
}
