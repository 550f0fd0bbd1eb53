// RUN: firn-opt %s --plan-memory | FileCheck %s

// The runtime still needs an argument, so an update goes to a copy.
// CHECK-LABEL: plan.function @callback
// CHECK-SAME:    firn.callback
// CHECK:         %[[COPY:.*]] = plan.arena
// CHECK:         plan.copy %arg0 to %[[COPY]]
// CHECK:         plan.call "change", "node" (%[[COPY]] :
func.func private @callback(%x: tensor<8xf32>) attributes {firn.callback} {
  %y = firn.call "change", "node" () into %x : tensor<8xf32>
  return
}

// CHECK-LABEL: plan.entry @main
// CHECK:         %[[ADDRESS:.*]] = firn.callback @callback
// CHECK:         plan.call "keep", "node" (%[[ADDRESS]] : i64)
func.func @main() {
  %address = firn.callback @callback
  firn.call "keep", "node" (%address : i64)
  return
}
