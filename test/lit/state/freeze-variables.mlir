// RUN: firn-opt %s --split-input-file --freeze-variables --lower-tf --verify-diagnostics | FileCheck %s

// What nothing writes leaves no trace of having been a variable.
// CHECK-NOT:   firn.variable
// CHECK-LABEL: func @predict
// CHECK-NEXT:    firn.constant dense<[1, 2]>
// CHECK-NOT:   firn.initializer
firn.variable @w "w" : tensor<?xi32> = dense<[1, 2]> : tensor<2xi32> {key = "w"}
func.func @predict() -> tensor<*xi32> {
  %w = "tf.VarHandleOp"() {dtype = i32, shared_name = "w"} : () -> tensor<*x!tf.resource>
  %y = "tf.ReadVariableOp"(%w) {dtype = i32} : (tensor<*x!tf.resource>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}

// -----

// A write is found through a call, and a save then needs the constants too.
// CHECK:       firn.variable @w "w" : tensor<i32> {key = "w"}
// CHECK-NEXT:  firn.variable @fixed "fixed" : tensor<i32> {frozen, key = "fixed", unused}
// CHECK-LABEL: func @train
// CHECK:         firn.assign @w, %arg0
// CHECK:       attributes {firn.initializer}
// CHECK:         firn.assign @w
// CHECK:         firn.assign @fixed
firn.variable @w "w" : tensor<i32> = dense<1> : tensor<i32> {key = "w"}
firn.variable @fixed "fixed" : tensor<i32> = dense<2> : tensor<i32> {key = "fixed"}
func.func private @set(%v: tensor<*x!tf.resource>, %x: tensor<*xi32>) {
  "tf.AssignVariableOp"(%v, %x) : (tensor<*x!tf.resource>, tensor<*xi32>) -> ()
  return
}
func.func @train(%x: tensor<i32>) {
  %w = "tf.VarHandleOp"() {dtype = i32, shared_name = "w"} : () -> tensor<*x!tf.resource>
  tf.call @set(%w, %x) : (tensor<*x!tf.resource>, tensor<i32>) -> ()
  return
}

// -----

func.func @no_value(%x: tensor<i32>) {
  // expected-error @+2 {{variable 'total' has no value}}
  // expected-note @+1 {{--checkpoint}}
  %v = "tf.VarHandleOp"() {dtype = i32, shared_name = "total"} : () -> tensor<*x!tf.resource>
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<*x!tf.resource>, tensor<i32>) -> ()
  return
}
