// A check stays although nothing uses it, unless it is proven.

// RUN: firn-opt %s --lower-tf | FileCheck %s

// CHECK-LABEL: func @assertion_keeps_its_text
// CHECK:         %[[OK:.*]] = firn.load %arg0
// CHECK-NEXT:    firn.check %[[OK]], {{.*}} "assertion failed: [too few]"
func.func @assertion_keeps_its_text(%ok: tensor<i1>) {
  %text = "tf.Const"() {dtype = !tf.string, value = dense<"too few"> : tensor<!tf.string>}
      : () -> tensor<!tf.string>
  "tf.Assert"(%ok, %text) {T = [!tf.string]} : (tensor<i1>, tensor<!tf.string>) -> ()
  return
}

// CHECK-LABEL: func @proven_assertion_leaves_nothing
// CHECK-NEXT:    return
func.func @proven_assertion_leaves_nothing(%x: tensor<?xf32>) {
  %zero = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %size = "tf.Size"(%x) : (tensor<?xf32>) -> tensor<*xi32>
  %ok = "tf.GreaterEqual"(%size, %zero)
      : (tensor<*xi32>, tensor<i32>) -> tensor<*xi1>
  %text = "tf.Const"() {dtype = !tf.string, value = dense<"too few"> : tensor<!tf.string>}
      : () -> tensor<!tf.string>
  "tf.Assert"(%ok, %text) {T = [!tf.string]} : (tensor<*xi1>, tensor<!tf.string>) -> ()
  return
}

// CHECK-LABEL: func @unused_quotient_checks_its_divisor
// CHECK:         firn.map
// CHECK:           firn.check {{.*}} "integer division by zero"
func.func @unused_quotient_checks_its_divisor(%x: tensor<?xi32>) {
  %y = "tf.Div"(%x, %x) : (tensor<?xi32>, tensor<?xi32>) -> tensor<*xi32>
  return
}
