// RUN: firn-opt %s --drop-unused-results | FileCheck %s

// CHECK-LABEL: func @list_that_is_only_written
// CHECK-NOT:     tensor
// CHECK:         scf.while ({{.*}}) : (index) -> index
// CHECK:           firn.check
// CHECK-NOT:     firn.update
func.func @list_that_is_only_written(%n: index, %x: f32, %ok: i1) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  %0:3 = scf.while (%t = %c0, %list = %empty, %size = %n)
      : (index, tensor<?xf32>, index) -> (index, tensor<?xf32>, index) {
    %more = arith.cmpi slt, %t, %n : index
    scf.condition(%more) %t, %list, %size : index, tensor<?xf32>, index
  } do {
  ^bb0(%t: index, %list: tensor<?xf32>, %size: index):
    firn.check %ok, "node", "fails"
    %written = firn.update %list () {
      firn.store %x [%t] : f32
    } : tensor<?xf32>
    %next = arith.addi %t, %c1 : index
    scf.yield %next, %written, %n : index, tensor<?xf32>, index
  }
  return %0#0 : index
}

// CHECK-LABEL: func @branch_keeps_what_is_used
// CHECK:         scf.if %arg0 -> (f32)
// CHECK-NEXT:      scf.yield %arg1 : f32
func.func @branch_keeps_what_is_used(%test: i1, %a: f32, %b: f32) -> f32 {
  %0:2 = scf.if %test -> (f32, f32) {
    %sum = arith.addf %a, %b : f32
    scf.yield %sum, %a : f32, f32
  } else {
    scf.yield %a, %b : f32, f32
  }
  return %0#1 : f32
}
