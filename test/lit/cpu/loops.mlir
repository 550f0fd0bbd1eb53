// RUN: firn-opt %s --firn-to-kernels="triple=x86_64-linux-gnu cpu=x86-64-v3" | FileCheck %s

// Weights that are an input are packed once, if the loop runs, and the
// contraction learns whether to read them backwards.

// CHECK-LABEL: func @recurrence
// CHECK:         scf.if
// CHECK:           %[[PACKED:.*]] = firn.launch @{{.*}}(%arg0 :
// CHECK:           scf.while
// CHECK:           do
// CHECK:             %[[ODD:.*]] = arith.andi
// CHECK:             firn.launch @{{.*}}(%[[ODD]], {{.*}}%[[PACKED]]
// CHECK-NOT:         firn.launch
// CHECK:         else
func.func @recurrence(%w: tensor<192x192xf32>, %first: tensor<1x192xf32>, %n: index) -> tensor<1x192xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.while (%t = %c0, %h = %first) : (index, tensor<1x192xf32>) -> (index, tensor<1x192xf32>) {
    %more = arith.cmpi slt, %t, %n : index
    scf.condition(%more) %t, %h : index, tensor<1x192xf32>
  } do {
  ^bb0(%t: index, %h: tensor<1x192xf32>):
    %y = firn.contract "ik,kj->ij" %h, %w : tensor<1x192xf32>, tensor<192x192xf32> to tensor<1x192xf32>
    %next = arith.addi %t, %c1 : index
    scf.yield %next, %y : index, tensor<1x192xf32>
  }
  return %0#1 : tensor<1x192xf32>
}
