// RUN: firn-opt %s --expand-ops --normalize-loops --cpu-form-strips="triple=x86_64-linux-gnu cpu=x86-64-v3" \
// RUN:   | FileCheck %s

// CHECK-LABEL: func @the_hidden_layer_shrinks_to_scratch
// CHECK-NOT:     tensor<4096x256xf32>
// CHECK:         firn.strips
// CHECK-NEXT:    ^bb0(%{{.*}}: index {{.*}}, %[[SO_FAR:[a-z0-9]+]]: tensor
// CHECK:           %[[HIDDEN:.*]] = firn.update %{{.*}} (%{{.*}} < [[ROWS:[0-9]+]], %{{.*}} < 256)
// CHECK:           firn.update %[[SO_FAR]] (%{{.*}} < [[ROWS]], %{{.*}} < 16)
// CHECK:             firn.load %[[HIDDEN]]
func.func @the_hidden_layer_shrinks_to_scratch(%x: tensor<4096x16xf32>, %up: tensor<16x256xf32>, %down: tensor<256x16xf32>) -> tensor<4096x16xf32> {
  %0 = firn.contract "ik,kj->ij" %x, %up : tensor<4096x16xf32>, tensor<16x256xf32> to tensor<4096x256xf32>
  %1 = firn.contract "ik,kj->ij" %0, %down : tensor<4096x256xf32>, tensor<256x16xf32> to tensor<4096x16xf32>
  return %1 : tensor<4096x16xf32>
}

// CHECK-LABEL: func @attention_keeps_no_matrix_of_scores
// CHECK-NOT:     tensor<4x512x512xf32>
// CHECK:         firn.strips
// CHECK-NOT:     tensor<4x512x512xf32>
// CHECK:         return
func.func @attention_keeps_no_matrix_of_scores(%q: tensor<512x4x32xf32>, %k: tensor<4x32x512xf32>, %v: tensor<512x4x32xf32>) -> tensor<512x4x32xf32> {
  %0 = firn.contract "thd,hds->hts" %q, %k : tensor<512x4x32xf32>, tensor<4x32x512xf32> to tensor<4x512x512xf32>
  %1 = firn.contract "hts,shd->thd" %0, %v : tensor<4x512x512xf32>, tensor<512x4x32xf32> to tensor<512x4x32xf32>
  return %1 : tensor<512x4x32xf32>
}

// CHECK-LABEL: func @a_tensor_that_is_returned_stays_whole
// CHECK-NOT:     firn.strips
func.func @a_tensor_that_is_returned_stays_whole(%x: tensor<4096x16xf32>, %up: tensor<16x256xf32>, %down: tensor<256x16xf32>) -> (tensor<4096x256xf32>, tensor<4096x16xf32>) {
  %0 = firn.contract "ik,kj->ij" %x, %up : tensor<4096x16xf32>, tensor<16x256xf32> to tensor<4096x256xf32>
  %1 = firn.contract "ik,kj->ij" %0, %down : tensor<4096x256xf32>, tensor<256x16xf32> to tensor<4096x16xf32>
  return %0, %1 : tensor<4096x256xf32>, tensor<4096x16xf32>
}
