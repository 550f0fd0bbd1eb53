// RUN: firn-opt %s --lower-tf | FileCheck %s
// RUN: firn-opt %s --lower-tf --drop-unused-results | FileCheck %s --check-prefix=USED
// RUN: firn-opt %s --infer-tf-types | FileCheck %s --check-prefix=TYPES

!f = tensor<*xf32>
!i = tensor<*xi32>
!b = tensor<*xi1>
!list = tensor<*x!tf.variant>

// Two counters become one index, and the float stays a scalar.
// CHECK-LABEL: func @counted_scalar_steps
// CHECK:         %[[LIMIT:.*]] = arith.minsi
// CHECK:         scf.while (%[[T:.*]] = %c0{{.*}}, %{{.*}}) : (index, f32)
// CHECK-NEXT:      arith.cmpi slt, %[[T]], %[[LIMIT]] : index
// CHECK-NOT:       firn.
// CHECK:           arith.mulf
// CHECK-NOT:       firn.
// CHECK:           scf.yield
func.func @counted_scalar_steps(%n: tensor<i32>, %m: tensor<i32>, %x: tensor<f32>, %a: tensor<f32>) -> !f {
  %zero = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> !i
  %one = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> !i
  %first = "tf.Identity"(%x) : (tensor<f32>) -> !f
  %last:3 = tf.while %zero, %one, %first : !i, !i, !f {
  ^bb0(%i: !i, %j: !i, %y: !f):
    %p = "tf.Less"(%i, %n) : (!i, tensor<i32>) -> !b
    %q = "tf.Less"(%j, %m) : (!i, tensor<i32>) -> !b
    %both = "tf.LogicalAnd"(%p, %q) : (!b, !b) -> !b
    tf.yield %both : !b
  } do {
  ^bb0(%i: !i, %j: !i, %y: !f):
    %i1 = "tf.Add"(%i, %one) : (!i, !i) -> !i
    %j1 = "tf.Add"(%j, %one) : (!i, !i) -> !i
    %y1 = "tf.Mul"(%y, %a) : (!f, tensor<f32>) -> !f
    tf.yield %i1, %j1, %y1 : !i, !i, !f
  }
  return %last#2 : !f
}

// Both tensors double, so adding them needs no check of their sizes.
// CHECK-LABEL: func @sizes_that_grow_together_stay_equal
// CHECK:         scf.while {{.*}} : (index, tensor<?x3xf32>, index, tensor<?x3xf32>, index)
// CHECK-NOT:     firn.check
// CHECK:         return
// TYPES:         "tf.ConcatV2"{{.*}} -> tensor<?x3xf32>
func.func @sizes_that_grow_together_stay_equal(%p: tensor<i1>, %x: tensor<2x3xf32>) -> !f {
  %axis = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> !i
  %first = "tf.Identity"(%x) : (tensor<2x3xf32>) -> !f
  %last:2 = tf.while %first, %first : !f, !f {
  ^bb0(%a: !f, %b: !f):
    tf.yield %p : tensor<i1>
  } do {
  ^bb0(%a: !f, %b: !f):
    %ab = "tf.ConcatV2"(%a, %b, %axis) {N = 2} : (!f, !f, !i) -> !f
    %aa = "tf.ConcatV2"(%a, %a, %axis) {N = 2} : (!f, !f, !i) -> !f
    tf.yield %ab, %aa : !f, !f
  }
  %sum = "tf.Add"(%last#0, %last#1) : (!f, !f) -> !f
  return %sum : !f
}

// One list is the input itself, and the other the output, with no check left. The
// last element does not need its list.
// USED-LABEL: func @lists_are_plain_tensors
// USED:         %[[LOOP:.*]]:3 = scf.while {{.*}} : (index, tensor<100x8xf32>, tensor<8xf32>)
// USED-NOT:       firn.check
// USED:           firn.load %arg0[
// USED-NOT:       firn.check
// USED:           firn.update
// USED:         firn.load %[[LOOP]]#2[
// USED:         return %[[LOOP]]#1
func.func @lists_are_plain_tensors(%x: tensor<100x8xf32>) -> (!f, !f) {
  %zero = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> !i
  %one = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> !i
  %any = "tf.Const"() {dtype = i32, value = dense<-1> : tensor<i32>} : () -> !i
  %rows = "tf.TensorListFromTensor"(%x, %any) : (tensor<100x8xf32>, !i) -> !list
  %n = "tf.TensorListLength"(%rows) : (!list) -> !i
  %empty = "tf.TensorListReserve"(%any, %n) {element_dtype = f32} : (!i, !i) -> !list
  %last:2 = tf.while %zero, %empty : !i, !list {
  ^bb0(%i: !i, %out: !list):
    %more = "tf.Less"(%i, %n) : (!i, !i) -> !b
    tf.yield %more : !b
  } do {
  ^bb0(%i: !i, %out: !list):
    %row = "tf.TensorListGetItem"(%rows, %i, %any) {element_dtype = f32} : (!list, !i, !i) -> !f
    %next = "tf.TensorListSetItem"(%out, %i, %row) : (!list, !i, !f) -> !list
    %i1 = "tf.Add"(%i, %one) : (!i, !i) -> !i
    tf.yield %i1, %next : !i, !list
  }
  %y = "tf.TensorListStack"(%last#1, %any) {element_dtype = f32} : (!list, !i) -> !f
  %end = "tf.Sub"(%n, %one) : (!i, !i) -> !i
  %z = "tf.TensorListGetItem"(%last#1, %end, %any) {element_dtype = f32} : (!list, !i, !i) -> !f
  return %y, %z : !f, !f
}
