// RUN: firn-opt %s --expand-ops --normalize-loops --cpu-pack-weights="triple=x86_64-linux-gnu cpu=x86-64-v3" | FileCheck %s

// CHECK-LABEL: func @many_rows_share_packed_panels
// CHECK:         %[[PANELS:.*]] = firn.update
// CHECK:           firn.load %arg1
// CHECK:         } : tensor<{{[0-9]+}}x200x[[WIDTH:[0-9]+]]xf32>
// CHECK:         firn.load %[[PANELS]]
// CHECK:         {cpu.panel = [[WIDTH]] : i64}
func.func @many_rows_share_packed_panels(%a: tensor<60x200xf32>, %b: tensor<200x480xf32>) -> tensor<60x480xf32> {
  %0 = firn.contract "ik,kj->ij" %a, %b : tensor<60x200xf32>, tensor<200x480xf32> to tensor<60x480xf32>
  return %0 : tensor<60x480xf32>
}

// CHECK-LABEL: func @one_row_reads_fed_weights_where_they_are
// CHECK-NOT:     cpu.panel
func.func @one_row_reads_fed_weights_where_they_are(%a: tensor<1x200xf32>, %b: tensor<200x480xf32>) -> tensor<1x480xf32> {
  %0 = firn.contract "ik,kj->ij" %a, %b : tensor<1x200xf32>, tensor<200x480xf32> to tensor<1x480xf32>
  return %0 : tensor<1x480xf32>
}
