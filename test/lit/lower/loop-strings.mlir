// RUN: firn-opt %s --lower-tf | FileCheck %s

!s = tensor<*x!tf.string>

// CHECK-LABEL: func @a_loop_that_makes_strings_compacts_them
// CHECK:         %[[LOOP:.*]] = firn.call "firn_rt_enter_loop"
// CHECK:         scf.while
// CHECK:           %[[MADE:.*]] = firn.call "firn_rt_encode_base64"
// CHECK:           firn.call "firn_rt_start_compaction"
// CHECK:           %[[KEPT:.*]] = firn.call "firn_rt_keep_strings"{{.*}}%[[LOOP]]{{.*}} into %[[MADE]]
// CHECK:           firn.call "firn_rt_end_compaction"
// CHECK:           scf.yield {{.*}}%[[KEPT]]
func.func @a_loop_that_makes_strings_compacts_them(%go: tensor<i1>, %x: tensor<99x!tf.string>) -> !s {
  %first = "tf.Identity"(%x) : (tensor<99x!tf.string>) -> !s
  %last = tf.while %first : !s {
  ^bb0(%now: !s):
    tf.yield %go : tensor<i1>
  } do {
  ^bb0(%now: !s):
    %next = "tf.EncodeBase64"(%now) : (!s) -> !s
    tf.yield %next : !s
  }
  return %last : !s
}

// CHECK-LABEL: func @a_loop_that_moves_strings_does_not
// CHECK-NOT:     firn.call
func.func @a_loop_that_moves_strings_does_not(%go: tensor<i1>, %x: tensor<99x!tf.string>) -> !s {
  %first = "tf.Identity"(%x) : (tensor<99x!tf.string>) -> !s
  %last = tf.while %first : !s {
  ^bb0(%now: !s):
    tf.yield %go : tensor<i1>
  } do {
  ^bb0(%now: !s):
    %axes = "tf.Const"() {dtype = i32, value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
    %next = "tf.ReverseV2"(%now, %axes) : (!s, tensor<1xi32>) -> !s
    tf.yield %next : !s
  }
  return %last : !s
}
