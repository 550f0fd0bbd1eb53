// RUN: firn-opt %s --sink-updates | FileCheck %s

// CHECK-LABEL: func private @old_element_is_read_first
// CHECK-NEXT:    firn.check
// CHECK-NEXT:    firn.load %arg0
// CHECK-NEXT:    %[[NEW:.*]] = firn.update
// CHECK:         firn.load %[[NEW]]
func.func private @old_element_is_read_first(%list: tensor<99xf32>, %i: index, %x: f32, %ok: i1) -> (f32, f32) {
  %written = firn.update %list () {
    firn.store %x [%i] : f32
  } : tensor<99xf32>
  %new = firn.load %written[%i] : tensor<99xf32>
  firn.check %ok, "node", "is out of range"
  %old = firn.load %list[%i] : tensor<99xf32>
  return %old, %new : f32, f32
}

// CHECK-LABEL: func private @read_that_needs_the_result_stays
// CHECK-NEXT:    firn.update
func.func private @read_that_needs_the_result_stays(%list: tensor<99xi64>, %i: index, %x: i64) -> i64 {
  %written = firn.update %list () {
    firn.store %x [%i] : i64
  } : tensor<99xi64>
  %new = firn.load %written[%i] : tensor<99xi64>
  %j = arith.index_cast %new : i64 to index
  %old = firn.load %list[%j] : tensor<99xi64>
  return %old : i64
}
