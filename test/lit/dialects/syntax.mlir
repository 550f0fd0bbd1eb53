// RUN: firn-opt %s > %t.mlir && firn-opt %t.mlir | diff %t.mlir -
// RUN: FileCheck %s < %t.mlir

// CHECK-LABEL: func @loops
// CHECK:         firn.map (%[[I:.*]] < %arg1, %{{.*}} < 8)
// CHECK:           firn.reduce addf contraction (%[[K:.*]] < 4)
// CHECK:             firn.load %arg0[%[[I]], %[[K]]] : tensor<?x4xf32>
// CHECK:         firn.update %{{.*}} (%[[J:.*]] < %arg1)
// CHECK:           firn.current [%[[J]]] : f32
// CHECK:           firn.store %{{.*}} [%[[J]]] : f32
// CHECK:         } {ordered = array<i64: 0>}
func.func @loops(%x: tensor<?x4xf32>, %n: index) -> tensor<?x8xf32> {
  %0 = firn.map (%i < %n, %j < 8) {
    %sum = firn.reduce addf contraction (%k < 4) {
      %v = firn.load %x[%i, %k] : tensor<?x4xf32>
      firn.yield %v : f32
    } : f32
    firn.yield %sum : f32
  } : tensor<?x8xf32>
  %1 = firn.update %0 (%i < %n) {
    %old = firn.current [%i] : f32
    firn.store %old [%i] : f32
  } {ordered = array<i64: 0>} : tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// CHECK-LABEL: func @whole_tensors
// CHECK:         firn.conv {{.*}} strides [2] dilations [1] padding [%arg2, 1] groups 1 sizes(%arg2)
// CHECK:         firn.check %arg3, "node 'a' (A)", "{} is odd" (%arg2)
func.func @whole_tensors(%x: tensor<1x?x3xf32>, %w: tensor<3x3x4xf32>, %n: index, %ok: i1) {
  %0 = firn.conv %x, %w strides [2] dilations [1] padding [%n, 1] groups 1 sizes(%n)
      : tensor<1x?x3xf32>, tensor<3x3x4xf32> to tensor<1x?x4xf32>
  firn.check %ok, "node 'a' (A)", "{} is odd" (%n)
  return
}
