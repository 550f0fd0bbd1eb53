// RUN: firn-opt %s --assign-in-place | FileCheck %s

firn.variable @v "v" : tensor<9x9xf32>

// CHECK-LABEL: func @each_element_from_itself
// CHECK-NEXT:    %[[OLD:.*]] = firn.read @v
// CHECK-NEXT:    %[[NEW:.*]] = firn.update %[[OLD]]
// CHECK-NEXT:      firn.current
// CHECK:         firn.assign @v, %[[NEW]]
func.func @each_element_from_itself() {
  %old = firn.read @v : tensor<9x9xf32>
  %new = firn.map (%i < 9, %j < 9) {
    %x = firn.load %old[%i, %j] : tensor<9x9xf32>
    %y = arith.negf %x : f32
    firn.yield %y : f32
  } : tensor<9x9xf32>
  firn.assign @v, %new : tensor<9x9xf32>
  return
}

// CHECK-LABEL: func @a_transpose_needs_the_old_value
// CHECK:         firn.map
func.func @a_transpose_needs_the_old_value() {
  %old = firn.read @v : tensor<9x9xf32>
  %new = firn.map (%i < 9, %j < 9) {
    %x = firn.load %old[%j, %i] : tensor<9x9xf32>
    firn.yield %x : f32
  } : tensor<9x9xf32>
  firn.assign @v, %new : tensor<9x9xf32>
  return
}
