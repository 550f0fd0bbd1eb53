// RUN: firn-opt %s --lower-tf --expand-ops --fuse | FileCheck %s

// CHECK-LABEL: func @epilogue_joins_its_contraction
// CHECK:         firn.map
// CHECK:           firn.reduce addf contraction
// CHECK-NOT:     firn.map
// CHECK:           arith.addf
// CHECK:           arith.maximumf
// CHECK-NOT:     firn.map
func.func @epilogue_joins_its_contraction(%x: tensor<?x8xf32>, %w: tensor<8x8xf32>) -> tensor<*xf32> {
  %0 = "tf.MatMul"(%x, %w) : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<*xf32>
  %1 = "tf.AddV2"(%0, %x) : (tensor<*xf32>, tensor<?x8xf32>) -> tensor<*xf32>
  %2 = "tf.Relu"(%1) : (tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// CHECK-LABEL: func @operand_of_a_contraction_is_computed_once
// CHECK:         %[[TANH:.*]] = firn.map
// CHECK:           math.tanh
// CHECK:         firn.reduce addf contraction
// CHECK-NEXT:      firn.load %[[TANH]]
func.func @operand_of_a_contraction_is_computed_once(%x: tensor<8x8xf32>) -> tensor<*xf32> {
  %0 = "tf.Tanh"(%x) : (tensor<8x8xf32>) -> tensor<*xf32>
  %1 = "tf.MatMul"(%0, %x) : (tensor<*xf32>, tensor<8x8xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func @value_used_twice_is_copied_once
// CHECK:         firn.map
// CHECK:           math.tanh
// CHECK-NOT:     {{math.tanh|firn.map}}
func.func @value_used_twice_is_copied_once(%x: tensor<?xf32>) -> tensor<*xf32> {
  %0 = "tf.Tanh"(%x) : (tensor<?xf32>) -> tensor<*xf32>
  %1 = "tf.Sigmoid"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "tf.Mul"(%0, %1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// CHECK-LABEL: func @row_statistic_joins_its_rows
// CHECK:         firn.map
// CHECK-NEXT:      firn.reduce maximumf
// CHECK-NOT:     firn.map
func.func @row_statistic_joins_its_rows(%x: tensor<?x9xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Max"(%x, %axis) {keep_dims = true} : (tensor<?x9xf32>, tensor<i32>) -> tensor<*xf32>
  %1 = "tf.Sub"(%0, %x) : (tensor<*xf32>, tensor<?x9xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func @column_statistic_is_not_repeated_for_each_row
// CHECK-COUNT-2: firn.map
func.func @column_statistic_is_not_repeated_for_each_row(%x: tensor<?x9xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {dtype = i32, value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Max"(%x, %axis) : (tensor<?x9xf32>, tensor<i32>) -> tensor<*xf32>
  %1 = "tf.Sub"(%0, %x) : (tensor<*xf32>, tensor<?x9xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func @part_is_computed_in_place
// CHECK-NOT:     firn.map
// CHECK:         firn.update
// CHECK:           math.tanh
func.func @part_is_computed_in_place(%x: tensor<?x9xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {dtype = i32, value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Tanh"(%x) : (tensor<?x9xf32>) -> tensor<*xf32>
  %1 = "tf.ConcatV2"(%0, %x, %axis) {N = 2} : (tensor<*xf32>, tensor<?x9xf32>, tensor<i32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func @every_element_is_checked_though_few_are_used
// CHECK:         firn.map (%{{.*}} < 100)
// CHECK:           firn.check
func.func @every_element_is_checked_though_few_are_used(%x: tensor<100xi32>) -> tensor<*xi32> {
  %begin = "tf.Const"() {dtype = i32, value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %size = "tf.Const"() {dtype = i32, value = dense<70> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.Div"(%x, %x) : (tensor<100xi32>, tensor<100xi32>) -> tensor<*xi32>
  %1 = "tf.Slice"(%0, %begin, %size) : (tensor<*xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
  return %1 : tensor<*xi32>
}
