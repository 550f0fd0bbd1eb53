// RUN: firn-opt %s --expand-ops --normalize-loops --cpu-pair-products="triple=x86_64-linux-gnu cpu=znver5" | FileCheck %s
// RUN: firn-opt %s --expand-ops --normalize-loops --cpu-pair-products="triple=x86_64-linux-gnu cpu=x86-64-v4" \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// RUN: firn-opt %s --firn-to-kernels="triple=x86_64-linux-gnu cpu=znver5" --kernels-to-plan \
// RUN:   --plan-to-cpu="triple=x86_64-linux-gnu cpu=znver5" | FileCheck %s --check-prefix=CODE

// PLAIN-NOT: paired

// CODE: llvm.inline_asm {{.*}}"vfmadd231ps

// CHECK-LABEL: func @many_rows_repay_the_scaling
//   The corrections run over a third of the terms.
// CHECK-COUNT-2: firn.reduce addf (%{{.*}} < 100)
// CHECK:         %[[SUM:.*]] = firn.reduce addf contraction paired[%{{.*}}, %{{.*}}] (%{{.*}} < 300)
// CHECK:         arith.mulf %[[SUM]]
func.func @many_rows_repay_the_scaling(%x: tensor<1024x300xf32>, %w: tensor<300x256xf32>) -> tensor<1024x256xf32> {
  %0 = firn.contract "ik,kj->ij" %x, %w : tensor<1024x300xf32>, tensor<300x256xf32> to tensor<1024x256xf32>
  return %0 : tensor<1024x256xf32>
}

// CHECK-LABEL: func @one_row_waits_for_its_weights_anyway
// CHECK-NOT:     paired
func.func @one_row_waits_for_its_weights_anyway(%x: tensor<1x300xf32>, %w: tensor<300x256xf32>) -> tensor<1x256xf32> {
  %0 = firn.contract "ik,kj->ij" %x, %w : tensor<1x300xf32>, tensor<300x256xf32> to tensor<1x256xf32>
  return %0 : tensor<1x256xf32>
}
