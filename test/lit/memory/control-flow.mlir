// RUN: firn-opt %s --kernels-to-plan --mlir-print-debuginfo=false | FileCheck %s --implicit-check-not=plan.copy --implicit-check-not=plan.free
// RUN: firn-opt %s --kernels-to-plan | firn-opt --plan-to-cpu -o /dev/null

func.func private @fixed(%out: tensor<64xf32>, %in: tensor<64xf32>) -> tensor<64xf32> attributes {firn.kernel} {
  %0 = firn.update %out (%i < 64) {
    %v = firn.load %in[%i] : tensor<64xf32>
    firn.store %v [%i] : f32
  } : tensor<64xf32>
  return %0 : tensor<64xf32>
}

func.func private @varying(%out: tensor<?xf32>, %in: tensor<?xf32>, %n: index) -> tensor<?xf32> attributes {firn.kernel} {
  %0 = firn.update %out (%i < %n) {
    %v = firn.load %in[%i] : tensor<?xf32>
    firn.store %v [%i] : f32
  } : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: plan.function @replaces_its_first_argument arena 256
// CHECK-NEXT:  ^bb0(%[[STATE:[^:]*]]: !plan.buffer, %[[IN:[^:]*]]: !plan.buffer):
// CHECK:         plan.launch {{.*}} into %[[STATE]]
// CHECK-NEXT:    plan.return{{$}}
func.func private @replaces_its_first_argument(%state: tensor<64xf32>, %x: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %0 = firn.launch @fixed(%x : tensor<64xf32>) into %empty : tensor<64xf32>
  %1 = firn.launch @fixed(%0 : tensor<64xf32>) into %state : tensor<64xf32>
  return %1 : tensor<64xf32>
}

// CHECK-LABEL: plan.entry @callee_works_in_a_slice_of_the_arena {{.*}} arena 256
// CHECK:         %[[OUT:.*]] = plan.output 0
// CHECK:         %[[SLICE:.*]] = plan.arena at 0 bytes 256
// CHECK:         plan.invoke @replaces_its_first_argument(%[[OUT]], {{.*}}) in %[[SLICE]]
func.func @callee_works_in_a_slice_of_the_arena(%x: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %0 = firn.launch @fixed(%x : tensor<64xf32>) into %empty : tensor<64xf32>
  %1 = call @replaces_its_first_argument(%0, %x) : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  return %1 : tensor<64xf32>
}

// CHECK-LABEL: plan.entry @both_sides_write_the_output {{.*}} arena 0
// CHECK:         %[[OUT:.*]] = plan.output 0
// CHECK:         scf.if
// CHECK-NEXT:      plan.launch {{.*}} into %[[OUT]]
// CHECK:         else
// CHECK:           plan.copy %{{.*}} to %[[OUT]]
func.func @both_sides_write_the_output(%x: tensor<64xf32>, %flag: tensor<i1>) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %test = firn.load %flag[%c0] : tensor<i1>
  %0 = scf.if %test -> tensor<64xf32> {
    %empty = tensor.empty() : tensor<64xf32>
    %1 = firn.launch @fixed(%x : tensor<64xf32>) into %empty : tensor<64xf32>
    scf.yield %1 : tensor<64xf32>
  } else {
    scf.yield %x : tensor<64xf32>
  }
  return %0 : tensor<64xf32>
}

// CHECK-LABEL: plan.entry @loop_updates_the_output_in_place {{.*}} arena 0
// CHECK:         %[[OUT:.*]] = plan.output 0
// CHECK:         scf.while
// CHECK:           plan.launch {{.*}} into %[[OUT]]
func.func @loop_updates_the_output_in_place(%x: tensor<64xf32>) -> tensor<64xf32> {
  %true = arith.constant true
  %empty = tensor.empty() : tensor<64xf32>
  %0 = scf.while (%list = %empty) : (tensor<64xf32>) -> tensor<64xf32> {
    scf.condition(%true) %list : tensor<64xf32>
  } do {
  ^bb0(%list: tensor<64xf32>):
    %1 = firn.launch @fixed(%x : tensor<64xf32>) into %list : tensor<64xf32>
    scf.yield %1 : tensor<64xf32>
  }
  return %0 : tensor<64xf32>
}

// CHECK-LABEL: plan.entry @state_swaps_between_two_slices {{.*}} arena 512
// CHECK:         %[[LAST:.*]]:2 = scf.while
// CHECK:         ^bb0(%[[NOW:.*]]: !plan.buffer, %[[NEXT:.*]]: !plan.buffer):
// CHECK-NEXT:      plan.launch @fixed(%[[NOW]] : !plan.buffer) into %[[NEXT]]
// CHECK-NEXT:      scf.yield %[[NEXT]], %[[NOW]]
// CHECK:         plan.launch @fixed(%[[LAST]]#0
func.func @state_swaps_between_two_slices(%x: tensor<64xf32>) -> tensor<64xf32> {
  %true = arith.constant true
  %empty = tensor.empty() : tensor<64xf32>
  %first = firn.launch @fixed(%x : tensor<64xf32>) into %empty : tensor<64xf32>
  %0 = scf.while (%state = %first) : (tensor<64xf32>) -> tensor<64xf32> {
    scf.condition(%true) %state : tensor<64xf32>
  } do {
  ^bb0(%state: tensor<64xf32>):
    %1 = firn.launch @fixed(%state : tensor<64xf32>) into %empty : tensor<64xf32>
    scf.yield %1 : tensor<64xf32>
  }
  %2 = firn.launch @fixed(%0 : tensor<64xf32>) into %empty : tensor<64xf32>
  return %2 : tensor<64xf32>
}

// CHECK-LABEL: plan.entry @list_grows_by_changing_hands
// CHECK:         ^bb0(%[[OLD:.*]]: !plan.buffer, %{{.*}}: index):
// CHECK:           %[[LIST:.*]]:2 = scf.if
// CHECK:             %[[LARGER:.*]] = plan.alloc
// CHECK:             plan.free %[[OLD]]
// CHECK-NEXT:        scf.yield %[[LARGER]]
// CHECK:             scf.yield %[[OLD]]
// CHECK:           plan.launch {{.*}} into %[[LIST]]#0
// CHECK-NEXT:      scf.yield %[[LIST]]#0
// CHECK:         plan.publish
func.func @list_grows_by_changing_hands(%x: tensor<?xf32>, %flag: tensor<i1>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %test = firn.load %flag[%c0] : tensor<i1>
  %first = tensor.empty(%n) : tensor<?xf32>
  %0:2 = scf.while (%list = %first, %size = %n) : (tensor<?xf32>, index) -> (tensor<?xf32>, index) {
    scf.condition(%test) %list, %size : tensor<?xf32>, index
  } do {
  ^bb0(%list: tensor<?xf32>, %size: index):
    %1:2 = scf.if %test -> (tensor<?xf32>, index) {
      %twice = arith.addi %size, %size : index
      %empty = tensor.empty(%twice) : tensor<?xf32>
      %larger = firn.launch @varying(%list, %size : tensor<?xf32>, index) into %empty : tensor<?xf32>
      scf.yield %larger, %twice : tensor<?xf32>, index
    } else {
      scf.yield %list, %size : tensor<?xf32>, index
    }
    %2 = firn.launch @varying(%x, %n : tensor<?xf32>, index) into %1#0 : tensor<?xf32>
    scf.yield %2, %1#1 : tensor<?xf32>, index
  }
  return %0#0 : tensor<?xf32>
}

// CHECK-LABEL: plan.entry @captured_tensor_is_never_overwritten
// CHECK:         %[[KEPT:.*]] = plan.alloc
// CHECK:         ^bb0(%[[OLD:.*]]: !plan.buffer, %{{.*}}: index):
// CHECK-NEXT:      plan.free %[[OLD]]
// CHECK:           plan.copy %[[KEPT]]
// CHECK:           scf.yield
// CHECK:         plan.free %[[KEPT]]
func.func @captured_tensor_is_never_overwritten(%x: tensor<?xf32>, %flag: tensor<i1>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %test = firn.load %flag[%c0] : tensor<i1>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %kept = firn.launch @varying(%x, %n : tensor<?xf32>, index) into %empty : tensor<?xf32>
  %0:2 = scf.while (%state = %empty, %size = %n) : (tensor<?xf32>, index) -> (tensor<?xf32>, index) {
    scf.condition(%test) %state, %size : tensor<?xf32>, index
  } do {
  ^bb0(%state: tensor<?xf32>, %size: index):
    %1 = firn.launch @varying(%x, %n : tensor<?xf32>, index) into %kept : tensor<?xf32>
    scf.yield %1, %n : tensor<?xf32>, index
  }
  return %0#0 : tensor<?xf32>
}
