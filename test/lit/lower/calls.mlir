// RUN: firn-opt %s --lower-tf | FileCheck %s

!f = tensor<*xf32>

// A large function that is called twice is lowered once for each type.
// Those that it calls are small, and so are inlined.
// CHECK-LABEL: func @tree
// CHECK:         call @[[FIXED:.*]](%arg0) : (tensor<70xf32>) -> tensor<70xf32>
// CHECK:         call @{{.*}}(%arg1, %{{.*}}) : (tensor<?xf32>, index) -> (tensor<?xf32>, index)
// CHECK:       func private @[[FIXED]](
// CHECK-COUNT-32: arith.negf
// CHECK-NOT:   tf.
func.func @tree(%x: tensor<70xf32>, %y: tensor<?xf32>) -> (!f, !f) {
  %a = tf.call @f5(%x) : (tensor<70xf32>) -> !f
  %b = tf.call @f5(%y) : (tensor<?xf32>) -> !f
  return %a, %b : !f, !f
}

func.func private @f0(%x: !f) -> !f {
  %y = "tf.Neg"(%x) : (!f) -> !f
  return %y : !f
}

func.func private @f1(%x: !f) -> !f {
  %y = tf.call @f0(%x) : (!f) -> !f
  %z = tf.call @f0(%y) : (!f) -> !f
  return %z : !f
}

func.func private @f2(%x: !f) -> !f {
  %y = tf.call @f1(%x) : (!f) -> !f
  %z = tf.call @f1(%y) : (!f) -> !f
  return %z : !f
}

func.func private @f3(%x: !f) -> !f {
  %y = tf.call @f2(%x) : (!f) -> !f
  %z = tf.call @f2(%y) : (!f) -> !f
  return %z : !f
}

func.func private @f4(%x: !f) -> !f {
  %y = tf.call @f3(%x) : (!f) -> !f
  %z = tf.call @f3(%y) : (!f) -> !f
  return %z : !f
}

func.func private @f5(%x: !f) -> !f {
  %y = tf.call @f4(%x) : (!f) -> !f
  %z = tf.call @f4(%y) : (!f) -> !f
  return %z : !f
}
