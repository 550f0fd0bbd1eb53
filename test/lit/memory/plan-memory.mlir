// RUN: firn-opt %s --plan-memory | FileCheck %s

func.func private @fixed(%out: tensor<64xf32>, %in: tensor<64xf32>) -> tensor<64xf32> attributes {firn.kernel} {
  %0 = firn.update %out (%i < 64) {
    %v = firn.load %in[%i] : tensor<64xf32>
    firn.store %v [%i] : f32
  } : tensor<64xf32>
  return %0 : tensor<64xf32>
}

func.func private @varying(%out: tensor<?xf32>, %in: tensor<?xf32>, %n: index) -> tensor<?xf32> attributes {firn.kernel} {
  %0 = firn.update %out (%i < %n) {
    %v = firn.load %in[%i] : tensor<?xf32>
    firn.store %v [%i] : f32
  } : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: plan.entry @chain_takes_turns_in_two_slices {{.*}} arena 512
// CHECK:         plan.arena at 0 bytes 256
// CHECK:         plan.arena at 256 bytes 256
// CHECK:         plan.arena at 0 bytes 256
// CHECK:         %[[OUT:.*]] = plan.output 0
// CHECK-NEXT:    plan.launch @fixed({{.*}}) into %[[OUT]]
// CHECK-NOT:     plan.copy
func.func @chain_takes_turns_in_two_slices(%x: tensor<64xf32>) -> tensor<8x8xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %0 = firn.launch @fixed(%x : tensor<64xf32>) into %empty : tensor<64xf32>
  %1 = firn.launch @fixed(%0 : tensor<64xf32>) into %empty : tensor<64xf32>
  %2 = firn.launch @fixed(%1 : tensor<64xf32>) into %empty : tensor<64xf32>
  %3 = firn.launch @fixed(%2 : tensor<64xf32>) into %empty : tensor<64xf32>
  %4 = firn.reshape %3 : tensor<64xf32> to tensor<8x8xf32>
  return %4 : tensor<8x8xf32>
}

// CHECK-LABEL: plan.entry @input_is_copied_before_an_update_and_a_result_is_not
// CHECK:         %[[IN:.*]] = plan.input 0
// CHECK:         %[[OUT:.*]] = plan.output 0
// CHECK:         plan.copy %[[IN]] to %[[OUT]]
// CHECK-NEXT:    plan.launch {{.*}} into %[[OUT]]
// CHECK-NEXT:    plan.launch {{.*}} into %[[OUT]]
func.func @input_is_copied_before_an_update_and_a_result_is_not(%x: tensor<64xf32>) -> tensor<64xf32> {
  %0 = firn.launch @fixed(%x : tensor<64xf32>) into %x : tensor<64xf32>
  %1 = firn.launch @fixed(%x : tensor<64xf32>) into %0 : tensor<64xf32>
  return %1 : tensor<64xf32>
}

// CHECK-LABEL: plan.entry @run_time_sizes_use_the_pool {{.*}} arena 0
// CHECK:         %[[N:.*]] = plan.input_size 0 axis 0
// CHECK:         %[[FIRST:.*]] = plan.alloc 4 times[%[[N]]]
// CHECK:         %[[SECOND:.*]] = plan.alloc
// CHECK:         plan.launch
// CHECK-NEXT:    plan.free %[[FIRST]]
// CHECK-NEXT:    plan.publish %[[SECOND]] sizes[%[[N]]] as 0
func.func @run_time_sizes_use_the_pool(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %0 = firn.launch @varying(%x, %n : tensor<?xf32>, index) into %empty : tensor<?xf32>
  %1 = firn.launch @varying(%0, %n : tensor<?xf32>, index) into %empty : tensor<?xf32>
  return %1 : tensor<?xf32>
}

func.func private @first(%out: tensor<16384xf32>, %in: tensor<65536xf32>) -> tensor<16384xf32>
    attributes {firn.kernel} {
  %0 = firn.update %out (%i < 16384) {
    %v = firn.load %in[%i] : tensor<65536xf32>
    firn.store %v [%i] : f32
  } : tensor<16384xf32>
  return %0 : tensor<16384xf32>
}

// CHECK-LABEL: plan.entry @large_buffers_that_take_turns_share_a_centre {{.*}} arena 262144
// CHECK:         plan.arena at 0 bytes 262144
// CHECK:         plan.arena at 98304 bytes 65536
func.func @large_buffers_that_take_turns_share_a_centre(%x: tensor<65536xf32>) -> tensor<16384xf32> {
  %large = tensor.empty() : tensor<65536xf32>
  %small = tensor.empty() : tensor<16384xf32>
  %0 = firn.call "fill", "" () into %large : tensor<65536xf32>
  %1 = firn.launch @first(%0 : tensor<65536xf32>) into %small : tensor<16384xf32>
  %2 = firn.call "fill", "" () into %small : tensor<16384xf32>
  return %1 : tensor<16384xf32>
}
