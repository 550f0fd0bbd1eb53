// RUN: firn-opt %s --resolve-refs | FileCheck %s

// CHECK-LABEL: func @an_alias_is_read_by_its_consumer
// CHECK-NEXT:    %[[V:.*]] = "tf.VarHandleOp"
// CHECK-NEXT:    "tf.Assign"(%[[V]], %arg0)
// CHECK-NEXT:    %[[NOW:.*]] = "tf.ReadVariableOp"(%[[V]])
// CHECK-NEXT:    "tf.Neg"(%[[NOW]])
func.func @an_alias_is_read_by_its_consumer(%x: tensor<f32>) -> tensor<*xf32> {
  %v = "tf.VariableV2"() {dtype = f32, shape = array<i64>} : () -> tensor<*xf32>
  %alias = "tf.Identity"(%v) : (tensor<*xf32>) -> tensor<*xf32>
  %ref = "tf.Assign"(%v, %x) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  %y = "tf.Neg"(%alias) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// Only the second result is a value, which is read where it is yielded.
// CHECK-LABEL: func @through_a_branch
// CHECK-NEXT:    %[[V:.*]] = "tf.VarHandleOp"
// CHECK-NEXT:    tf.if
// CHECK-DAG:       "tf.FakeParam"
// CHECK-DAG:       "tf.ReadVariableOp"(%[[V]])
// CHECK:           tf.yield
// CHECK:         "tf.Assign"(%[[V]], %{{.*}}#1)
func.func @through_a_branch(%p: tensor<i1>, %x: tensor<f32>) {
  %v = "tf.VariableV2"() {dtype = f32, shape = array<i64>} : () -> tensor<*xf32>
  %ref, %value = tf.if %p : tensor<i1> -> tensor<*xf32>, tensor<*xf32> {
    tf.yield %v, %v : tensor<*xf32>, tensor<*xf32>
  } else {
    tf.yield %v, %x : tensor<*xf32>, tensor<f32>
  }
  %new = "tf.Assign"(%ref, %value) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return
}
