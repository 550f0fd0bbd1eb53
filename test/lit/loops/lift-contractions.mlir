// RUN: firn-opt %s --lift-contractions | FileCheck %s

// CHECK-LABEL: func @few_steps_are_multiplied_before_the_loop
// CHECK:         %[[ALL:.*]] = firn.contract "Aik,kj->Aij" {{.*}} to tensor<10x1x8xf32>
// CHECK:         scf.while
// CHECK-NOT:       firn.contract
// CHECK:           firn.load %[[ALL]]
func.func @few_steps_are_multiplied_before_the_loop(%x: tensor<10x4xf32>, %w: tensor<4x8xf32>, %first: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 10 : index
  %0:2 = scf.while (%t = %c0, %h = %first) : (index, tensor<1x8xf32>) -> (index, tensor<1x8xf32>) {
    %more = arith.cmpi slt, %t, %n : index
    scf.condition(%more) %t, %h : index, tensor<1x8xf32>
  } do {
  ^bb0(%t: index, %h: tensor<1x8xf32>):
    %row = firn.map (%i < 1, %k < 4) {
      %v = firn.load %x[%t, %k] : tensor<10x4xf32>
      firn.yield %v : f32
    } : tensor<1x4xf32>
    %y = firn.contract "ik,kj->ij" %row, %w : tensor<1x4xf32>, tensor<4x8xf32> to tensor<1x8xf32>
    %next = arith.addi %t, %c1 : index
    scf.yield %next, %y : index, tensor<1x8xf32>
  }
  return %0#1 : tensor<1x8xf32>
}

// CHECK-LABEL: func @any_number_of_steps_goes_in_chunks_with_guarded_reads
// CHECK:         scf.while
// CHECK:           %[[CHUNK:.*]]:2 = scf.if
// CHECK:             firn.map
// CHECK:               scf.if
// CHECK:                 firn.load %arg0
// CHECK:             firn.contract "Aik,kj->Aij" {{.*}} to tensor<?x1x8xf32>
// CHECK-NOT:       firn.contract
// CHECK:           firn.load %[[CHUNK]]#0
func.func @any_number_of_steps_goes_in_chunks_with_guarded_reads(%x: tensor<10x4xf32>, %w: tensor<4x8xf32>, %n: index, %first: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.while (%t = %c0, %h = %first) : (index, tensor<1x8xf32>) -> (index, tensor<1x8xf32>) {
    %more = arith.cmpi slt, %t, %n : index
    scf.condition(%more) %t, %h : index, tensor<1x8xf32>
  } do {
  ^bb0(%t: index, %h: tensor<1x8xf32>):
    %row = firn.map (%i < 1, %k < 4) {
      %v = firn.load %x[%t, %k] : tensor<10x4xf32>
      firn.yield %v : f32
    } : tensor<1x4xf32>
    %y = firn.contract "ik,kj->ij" %row, %w : tensor<1x4xf32>, tensor<4x8xf32> to tensor<1x8xf32>
    %next = arith.addi %t, %c1 : index
    scf.yield %next, %y : index, tensor<1x8xf32>
  }
  return %0#1 : tensor<1x8xf32>
}

// CHECK-LABEL: func @concatenation_with_the_state_is_split
// CHECK:         firn.contract "Aik,kj->Aij" {{.*}} tensor<4x8xf32> to tensor<10x1x8xf32>
// CHECK:         scf.while
// CHECK-NOT:       firn.update
// CHECK:           firn.contract "ik,kj->ij" {{.*}} : tensor<1x8xf32>, tensor<8x8xf32>
func.func @concatenation_with_the_state_is_split(%x: tensor<10x4xf32>, %w: tensor<12x8xf32>, %first: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 10 : index
  %0:2 = scf.while (%t = %c0, %h = %first) : (index, tensor<1x8xf32>) -> (index, tensor<1x8xf32>) {
    %more = arith.cmpi slt, %t, %n : index
    scf.condition(%more) %t, %h : index, tensor<1x8xf32>
  } do {
  ^bb0(%t: index, %h: tensor<1x8xf32>):
    %row = firn.map (%i < 1, %k < 4) {
      %v = firn.load %x[%t, %k] : tensor<10x4xf32>
      firn.yield %v : f32
    } : tensor<1x4xf32>
    %empty = tensor.empty() : tensor<1x12xf32>
    %half = firn.update %empty (%i < 1, %k < 4) {
      %v = firn.load %row[%c0, %k] : tensor<1x4xf32>
      firn.store %v [%c0, %k] : f32
    } : tensor<1x12xf32>
    %both = firn.update %half (%i < 1, %k < 8) {
      %c4 = arith.constant 4 : index
      %at = arith.addi %k, %c4 : index
      %v = firn.load %h[%c0, %k] : tensor<1x8xf32>
      firn.store %v [%c0, %at] : f32
    } : tensor<1x12xf32>
    %y = firn.contract "ik,kj->ij" %both, %w : tensor<1x12xf32>, tensor<12x8xf32> to tensor<1x8xf32>
    %next = arith.addi %t, %c1 : index
    scf.yield %next, %y : index, tensor<1x8xf32>
  }
  return %0#1 : tensor<1x8xf32>
}
