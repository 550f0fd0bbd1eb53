// RUN: firn-opt %s --assign-in-place --merge-updates | FileCheck %s

firn.variable @w "w" : tensor<99xf32>
firn.variable @m "m" : tensor<99xf32>

// CHECK-LABEL: func @a_slot_and_its_variable
// CHECK-NEXT:    firn.open [@m, @w]
// CHECK-NEXT:    firn.update
// CHECK:           %[[M:.*]] = firn.current
// CHECK:           %[[W:.*]] = firn.current
// CHECK:           %[[SUM:.*]] = arith.addf %[[M]]
// CHECK-NEXT:      arith.subf %[[W]], %[[SUM]]
// CHECK:         firn.commit [@m, @w]
// CHECK-NEXT:    return
func.func @a_slot_and_its_variable(%g: tensor<99xf32>) {
  %m = firn.read @m : tensor<99xf32>
  %sum = firn.map (%i < 99) {
    %a = firn.load %m[%i] : tensor<99xf32>
    %b = firn.load %g[%i] : tensor<99xf32>
    %c = arith.addf %a, %b : f32
    firn.yield %c : f32
  } : tensor<99xf32>
  firn.assign @m, %sum : tensor<99xf32>
  %step = firn.read @m : tensor<99xf32>
  %w = firn.read @w : tensor<99xf32>
  %new = firn.map (%i < 99) {
    %a = firn.load %w[%i] : tensor<99xf32>
    %b = firn.load %step[%i] : tensor<99xf32>
    %c = arith.subf %a, %b : f32
    firn.yield %c : f32
  } : tensor<99xf32>
  firn.assign @w, %new : tensor<99xf32>
  return
}

// CHECK-LABEL: func @not_if_a_point_needs_another
// CHECK-NOT:     firn.open
func.func @not_if_a_point_needs_another(%g: tensor<99xf32>, %at: index) {
  %copy = firn.map (%i < 99) {
    %a = firn.load %g[%i] : tensor<99xf32>
    firn.yield %a : f32
  } : tensor<99xf32>
  firn.assign @m, %copy : tensor<99xf32>
  %m = firn.read @m : tensor<99xf32>
  %new = firn.map (%i < 99) {
    %a = firn.load %g[%i] : tensor<99xf32>
    %b = firn.load %m[%at] : tensor<99xf32>
    %c = arith.subf %a, %b : f32
    firn.yield %c : f32
  } : tensor<99xf32>
  firn.assign @w, %new : tensor<99xf32>
  return
}
