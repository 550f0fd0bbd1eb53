// Sizes that are not proven equal are checked, and a size of 1 gets a stride of 0.

// RUN: firn-opt %s --lower-tf | FileCheck %s --implicit-check-not=firn.check \
// RUN:   --implicit-check-not=firn.map

// CHECK-LABEL: func @unrelated_sizes_are_checked_once
// CHECK:         firn.check {{.*}} "cannot broadcast
// CHECK:         firn.map (%[[I:.*]] <
// CHECK:           %[[AT:.*]] = arith.muli {{.*}}%[[I]]
// CHECK-NEXT:      firn.load %arg{{.}}[%[[AT]]]
// CHECK:         firn.map
func.func @unrelated_sizes_are_checked_once(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<*xf32> {
  %sum = "tf.AddV2"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
  %product = "tf.Mul"(%sum, %x)
      : (tensor<*xf32>, tensor<?xf32>) -> tensor<*xf32>
  return %product : tensor<*xf32>
}

// x[1:] - x[:-1]
// CHECK-LABEL: func @equal_sizes_need_no_check
// CHECK-COUNT-3: firn.map
func.func @equal_sizes_need_no_check(%x: tensor<?xf32>) -> tensor<*xf32> {
  %one = "tf.Const"() {dtype = i32, value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %last = "tf.Const"() {dtype = i32, value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %tail = "tf.StridedSlice"(%x, %one, %one, %one) {end_mask = 1}
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
  %head = "tf.StridedSlice"(%x, %one, %last, %one) {begin_mask = 1}
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
  %steps = "tf.Sub"(%tail, %head)
      : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %steps : tensor<*xf32>
}
