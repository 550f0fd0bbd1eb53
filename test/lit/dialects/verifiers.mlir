// RUN: firn-opt %s --split-input-file --verify-diagnostics

func.func @yields_another_type(%x: i32) {
  // expected-error @+1 {{must yield 'f32'}}
  %0 = firn.map (%i < 2) { firn.yield %x : i32 } : tensor<2xf32>
  return
}

// -----

func.func @extents_differ_from_sizes(%x: f32) {
  // expected-error @+1 {{must have its result's sizes as extents}}
  %0 = firn.map (%i < 3) { firn.yield %x : f32 } : tensor<2xf32>
  return
}

// -----

func.func @store_outside_an_update(%x: f32, %i: index) {
  // expected-error @+1 {{must be in an update}}
  firn.store %x [%i] : f32
  return
}

// -----

func.func @too_few_indices(%x: tensor<2x2x2xf32>, %i: index) {
  // expected-error @+1 {{needs one index for each dimension, or an offset}}
  %0 = firn.load %x[%i, %i] : tensor<2x2x2xf32>
  return
}

// -----

func.func @reshape_loses_elements(%x: tensor<6xf32>) {
  // expected-error @+1 {{must keep the number of elements}}
  %0 = firn.reshape %x : tensor<6xf32> to tensor<2x2xf32>
  return
}

// -----

plan.entry @slice_outside_the_arena inputs [] outputs [] arena 64 : () -> () {
  // expected-error @+1 {{must lie inside its entry's arena}}
  %0 = plan.arena at 64 bytes 4
}
