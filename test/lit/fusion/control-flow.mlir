// RUN: firn-opt %s --fuse | FileCheck %s

// CHECK-LABEL: func @only_views_enter_a_region
// CHECK:         %[[EXP:.*]] = firn.map
// CHECK-NOT:     firn.map
// CHECK:         scf.if
// CHECK-NEXT:      firn.map
// CHECK-DAG:         firn.load %[[EXP]]
// CHECK-DAG:         firn.load %arg0
func.func @only_views_enter_a_region(%x: tensor<8xf32>, %y: tensor<4xf32>, %test: i1) -> tensor<4xf32> {
  %view = firn.map (%i < 4) {
    %v = firn.load %x[%i] : tensor<8xf32>
    firn.yield %v : f32
  } : tensor<4xf32>
  %exp = firn.map (%i < 4) {
    %v = firn.load %y[%i] : tensor<4xf32>
    %e = math.exp %v : f32
    firn.yield %e : f32
  } : tensor<4xf32>
  %0 = scf.if %test -> tensor<4xf32> {
    %sum = firn.map (%i < 4) {
      %a = firn.load %view[%i] : tensor<4xf32>
      %b = firn.load %exp[%i] : tensor<4xf32>
      %s = arith.addf %a, %b : f32
      firn.yield %s : f32
    } : tensor<4xf32>
    scf.yield %sum : tensor<4xf32>
  } else {
    scf.yield %y : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func @list_is_read_before_it_is_written
// CHECK:         do
// CHECK:           %[[ROW:.*]] = firn.map
// CHECK:           firn.update
// CHECK-NEXT:        firn.load %[[ROW]]
func.func @list_is_read_before_it_is_written(%x: tensor<99x4xf32>, %from: index, %to: index, %test: i1) -> tensor<99x4xf32> {
  %0 = scf.while (%list = %x) : (tensor<99x4xf32>) -> tensor<99x4xf32> {
    scf.condition(%test) %list : tensor<99x4xf32>
  } do {
  ^bb0(%list: tensor<99x4xf32>):
    %row = firn.map (%i < 4) {
      %v = firn.load %list[%from, %i] : tensor<99x4xf32>
      firn.yield %v : f32
    } : tensor<4xf32>
    %written = firn.update %list (%i < 4) {
      %v = firn.load %row[%i] : tensor<4xf32>
      firn.store %v [%to, %i] : f32
    } : tensor<99x4xf32>
    scf.yield %written : tensor<99x4xf32>
  }
  return %0 : tensor<99x4xf32>
}
