// RUN: firn-opt %s --cpu-strassen="triple=x86_64-linux-gnu cpu=x86-64-v3" | FileCheck %s

// CHECK-LABEL: func @large_matrices_take_seven_products_if_that_is_safe
// CHECK:         scf.if
// CHECK:           firn.contract "pik,pkj->pij" {{.*}} to tensor<7x500x500xf32>
// CHECK:         } else {
// CHECK-NEXT:      firn.contract "ik,kj->ij"
func.func @large_matrices_take_seven_products_if_that_is_safe(%a: tensor<1000x1000xf32>, %b: tensor<1000x1000xf32>) -> tensor<1000x1000xf32> {
  %0 = firn.contract "ik,kj->ij" %a, %b : tensor<1000x1000xf32>, tensor<1000x1000xf32> to tensor<1000x1000xf32>
  return %0 : tensor<1000x1000xf32>
}

// CHECK-LABEL: func @small_ones_stay
// CHECK-NEXT:    firn.contract
func.func @small_ones_stay(%a: tensor<200x200xf32>, %b: tensor<200x200xf32>) -> tensor<200x200xf32> {
  %0 = firn.contract "ik,kj->ij" %a, %b : tensor<200x200xf32>, tensor<200x200xf32> to tensor<200x200xf32>
  return %0 : tensor<200x200xf32>
}
