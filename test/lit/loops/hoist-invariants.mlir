// RUN: firn-opt %s --hoist-invariants --hoist-invariants | FileCheck %s

// CHECK-LABEL: func @what_can_fail_waits_for_the_first_iteration
// CHECK:         %[[RUNS:.*]] = arith.cmpf olt, %arg1, %arg2
// CHECK-NEXT:    scf.if %[[RUNS]]
// CHECK-NEXT:      firn.check %arg4
// CHECK-NEXT:      firn.load
// CHECK-NEXT:      scf.while
// CHECK:           do
// CHECK:             arith.addf
// CHECK:         else
// CHECK-NEXT:      scf.yield %arg1
func.func @what_can_fail_waits_for_the_first_iteration(%x: tensor<8xf32>, %first: f32, %limit: f32, %i: index, %ok: i1) -> f32 {
  %0 = scf.while (%sum = %first) : (f32) -> f32 {
    %more = arith.cmpf olt, %sum, %limit : f32
    scf.condition(%more) %sum : f32
  } do {
  ^bb0(%sum: f32):
    firn.check %ok, "node", "is out of range"
    %step = firn.load %x[%i] : tensor<8xf32>
    %next = arith.addf %sum, %step : f32
    scf.yield %next : f32
  }
  return %0 : f32
}

// CHECK-LABEL: func @loop_that_surely_runs_needs_no_branch
// CHECK-NOT:     scf.if
// CHECK:         firn.load
// CHECK:         scf.while
// CHECK:           firn.call "firn_rt_draw"
func.func @loop_that_surely_runs_needs_no_branch(%x: tensor<8xf32>, %i: index) -> f32 {
  %first = arith.constant 0.0 : f32
  %limit = arith.constant 9.0 : f32
  %0 = scf.while (%sum = %first) : (f32) -> f32 {
    %more = arith.cmpf olt, %sum, %limit : f32
    scf.condition(%more) %sum : f32
  } do {
  ^bb0(%sum: f32):
    firn.call "firn_rt_draw", "node" ()
    %step = firn.load %x[%i] : tensor<8xf32>
    %next = arith.addf %sum, %step : f32
    scf.yield %next : f32
  }
  return %0 : f32
}
