// RUN: firn-opt %s --resolve-refs --freeze-variables --lower-tf --merge-increments | FileCheck %s

firn.variable @step "step" : tensor<i64> = dense<0> : tensor<i64>

// An evaluation loop adds `iterations - 1` to its step, and then 1.
// CHECK-LABEL: func @loop
// CHECK:         %[[LESS:.*]] = arith.subi
// CHECK:         %[[REST:.*]] = arith.extsi %[[LESS]]
// CHECK:         %[[ALL:.*]] = arith.addi %[[REST]], %c1_i64
// CHECK-NEXT:    firn.increment @step by %[[ALL]]
// CHECK-NEXT:    return
func.func @loop(%iterations: tensor<i32>) {
  %step = "tf.VariableV2"() {dtype = i64, shape = array<i64>, shared_name = "step"} : () -> tensor<*xi64>
  %unit = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %less = "tf.Sub"(%iterations, %unit) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
  %rest = "tf.Cast"(%less) {DstT = i64} : (tensor<*xi32>) -> tensor<*xi64>
  %most = "tf.AssignAdd"(%step, %rest) {use_locking = true} : (tensor<*xi64>, tensor<*xi64>) -> tensor<*xi64>
  %one = "tf.Const"() {dtype = i64, value = dense<1> : tensor<i64>} : () -> tensor<i64>
  %all = "tf.AssignAdd"(%most, %one) : (tensor<*xi64>, tensor<i64>) -> tensor<*xi64>
  return
}

// CHECK-LABEL: func @any_form_of_step
// CHECK:         %[[THREE:.*]] = arith.constant 3 : i64
// CHECK-NEXT:    firn.increment @step by %[[THREE]]
// CHECK-NEXT:    return
func.func @any_form_of_step() {
  %step = "tf.VarHandleOp"() {dtype = i64, shape = array<i64>, shared_name = "step"} : () -> tensor<*x!tf.resource>
  %five = "tf.Const"() {dtype = i64, value = dense<5> : tensor<i64>} : () -> tensor<i64>
  %two = "tf.Const"() {dtype = i64, value = dense<2> : tensor<i64>} : () -> tensor<i64>
  %old = "tf.ReadVariableOp"(%step) {dtype = i64} : (tensor<*x!tf.resource>) -> tensor<*xi64>
  %sum = "tf.AddV2"(%five, %old) : (tensor<i64>, tensor<*xi64>) -> tensor<*xi64>
  "tf.AssignVariableOp"(%step, %sum) : (tensor<*x!tf.resource>, tensor<*xi64>) -> ()
  "tf.AssignSubVariableOp"(%step, %two) : (tensor<*x!tf.resource>, tensor<i64>) -> ()
  return
}

// CHECK-LABEL: func @a_read_or_a_check_keeps_them_apart
// CHECK:         firn.increment
// CHECK:         firn.read
// CHECK:         firn.increment
// CHECK:         firn.check
// CHECK:         firn.increment
func.func @a_read_or_a_check_keeps_them_apart(%by: tensor<i64>, %ok: tensor<i1>) -> tensor<*xi64> {
  %step = "tf.VarHandleOp"() {dtype = i64, shape = array<i64>, shared_name = "step"} : () -> tensor<*x!tf.resource>
  "tf.AssignAddVariableOp"(%step, %by) : (tensor<*x!tf.resource>, tensor<i64>) -> ()
  %seen = "tf.ReadVariableOp"(%step) {dtype = i64} : (tensor<*x!tf.resource>) -> tensor<*xi64>
  "tf.AssignAddVariableOp"(%step, %by) : (tensor<*x!tf.resource>, tensor<i64>) -> ()
  "tf.Assert"(%ok) {T = []} : (tensor<i1>) -> ()
  "tf.AssignAddVariableOp"(%step, %by) : (tensor<*x!tf.resource>, tensor<i64>) -> ()
  return %seen : tensor<*xi64>
}
