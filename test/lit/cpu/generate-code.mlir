// One generator makes a register tile of each machine's own width, with the
// activation applied before the sums are stored.

// DEFINE: %{target} = triple=x86_64-linux-gnu cpu=x86-64
// DEFINE: %{generate} = firn-opt %s --lower-tf --firn-to-kernels="%{target}" --kernels-to-plan --plan-to-cpu="%{target}"
// RUN: %{generate} | FileCheck %s -DLANES=4
// REDEFINE: %{target} = triple=x86_64-linux-gnu cpu=x86-64-v3
// RUN: %{generate} | FileCheck %s -DLANES=8
// REDEFINE: %{target} = triple=x86_64-linux-gnu cpu=x86-64-v4
// RUN: %{generate} | FileCheck %s -DLANES=16
// REDEFINE: %{target} = triple=aarch64-linux-gnu cpu=generic
// RUN: %{generate} | FileCheck %s -DLANES=4

// CHECK:          scf.for {{.*}} iter_args
// CHECK-COUNT-12:   llvm.intr.fmuladd({{.*}}) : (vector<[[LANES]]xf32>,
// CHECK-NOT:        llvm.store
// CHECK:            scf.yield
// CHECK:          arith.select
// CHECK:          llvm.store {{.*}} : vector<[[LANES]]xf32>
// CHECK:          llvm.call @firn_rt_parallel
func.func @main(%x: tensor<840x64xf32>, %w: tensor<64x96xf32>) -> tensor<*xf32> {
  %0 = "tf.MatMul"(%x, %w) : (tensor<840x64xf32>, tensor<64x96xf32>) -> tensor<*xf32>
  %1 = "tf.Relu"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
