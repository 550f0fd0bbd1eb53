// RUN: firn-opt %s --normalize-loops --outline-kernels --plan-memory | FileCheck %s

// CHECK: plan.state_bytes = 128
// CHECK: firn.variable @a "a" : tensor<9xf32> {offset = 0 : i64}
// CHECK: firn.variable @b "b" : tensor<9xf32> {offset = 64 : i64}
// CHECK: firn.variable @log "log" : tensor<?xf32> loc
firn.variable @a "a" : tensor<9xf32>
firn.variable @b "b" : tensor<9xf32>
firn.variable @log "log" : tensor<?xf32>

// Only the value that is needed after its variable's write is set aside.
// CHECK-LABEL: plan.entry @swap
// CHECK:         %[[A:.*]] = plan.state at 0
// CHECK:         %[[SPARE:.*]] = plan.arena
// CHECK:         plan.copy %[[A]] to %[[SPARE]]
// CHECK:         %[[B:.*]] = plan.state at 64
// CHECK-NOT:     plan.arena
// CHECK:         plan.copy %[[B]] to
// CHECK:         plan.copy %[[SPARE]] to
func.func @swap() {
  %a = firn.read @a : tensor<9xf32>
  %b = firn.read @b : tensor<9xf32>
  firn.assign @a, %b : tensor<9xf32>
  firn.assign @b, %a : tensor<9xf32>
  return
}

// CHECK-LABEL: plan.entry @in_place
// CHECK-NOT:     plan.copy
// CHECK:         %[[DATA:.*]] = plan.access "firn_rt_variable_data"
// CHECK-NOT:     plan.copy
// CHECK:         plan.launch {{.*}} into %[[DATA]]
// CHECK:         plan.call "firn_rt_variable_assign", {{.*}}%[[DATA]]
func.func @in_place() {
  %old, %n = firn.read @log : tensor<?xf32>, index
  %new = firn.update %old (%i < %n) {
    %x = firn.current [%i] : f32
    %y = arith.negf %x : f32
    firn.store %y [%i] : f32
  } : tensor<?xf32>
  firn.assign @log, %new : tensor<?xf32>
  return
}
