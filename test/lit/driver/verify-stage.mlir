// RUN: firn-opt %s --verify-stage=stage=firn
// RUN: not firn-opt %s --verify-stage=stage=kernels 2>&1 | FileCheck %s

// CHECK: 'firn.contract' op breaks the contract of the stage 'kernels'
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = firn.contract "ik,kj->ij" %x, %x : tensor<2x2xf32>, tensor<2x2xf32> to tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
