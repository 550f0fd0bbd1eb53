// RUN: firn-opt %s --split-input-file --verify-diagnostics --lower-tf --cpu-build-tables | FileCheck %s

// CHECK-LABEL: func @constants_become_an_image
// CHECK-NEXT:    %[[IMAGE:.*]] = firn.constant dense_resource<table0>
// CHECK-NEXT:    firn.call "firn_rt_table_open", {{.*}} (%[[IMAGE]] :
// CHECK-NEXT:    return
func.func @constants_become_an_image() attributes {firn.initializer} {
  %table = "tf.HashTableV2"() {shared_name = "t", key_dtype = !tf.string, value_dtype = i64} : () -> tensor<*x!tf.resource>
  %keys = "tf.Const"() {dtype = !tf.string, value = dense<["a", "b"]> : tensor<2x!tf.string>} : () -> tensor<2x!tf.string>
  %values = "tf.Const"() {dtype = i64, value = dense<[1, 2]> : tensor<2xi64>} : () -> tensor<2xi64>
  "tf.LookupTableImportV2"(%table, %keys, %values) : (tensor<*x!tf.resource>, tensor<2x!tf.string>, tensor<2xi64>) -> ()
  return
}

// -----

// CHECK-LABEL: func @a_write_after_a_read_stays
// CHECK:         firn_rt_table_open
// CHECK:         firn_rt_table_size
// CHECK:         firn_rt_table_remove
func.func @a_write_after_a_read_stays() attributes {firn.initializer} {
  %table = "tf.MutableHashTableV2"() {shared_name = "t", key_dtype = i64, value_dtype = i64} : () -> tensor<*x!tf.resource>
  %keys = "tf.Const"() {dtype = i64, value = dense<[1, 2]> : tensor<2xi64>} : () -> tensor<2xi64>
  "tf.LookupTableInsertV2"(%table, %keys, %keys) : (tensor<*x!tf.resource>, tensor<2xi64>, tensor<2xi64>) -> ()
  %size = "tf.LookupTableSizeV2"(%table) : (tensor<*x!tf.resource>) -> tensor<*xi64>
  "tf.LookupTableRemoveV2"(%table, %keys) : (tensor<*x!tf.resource>, tensor<2xi64>) -> ()
  return
}

// -----

// expected-error @below {{element 1: the key 7 is there already}}
module {
  func.func @a_failure_is_a_compile_error() attributes {firn.initializer} {
    %table = "tf.HashTableV2"() {shared_name = "t", key_dtype = i64, value_dtype = i64} : () -> tensor<*x!tf.resource>
    %keys = "tf.Const"() {dtype = i64, value = dense<7> : tensor<2xi64>} : () -> tensor<2xi64>
    %values = "tf.Const"() {dtype = i64, value = dense<[1, 2]> : tensor<2xi64>} : () -> tensor<2xi64>
    "tf.LookupTableImportV2"(%table, %keys, %values) : (tensor<*x!tf.resource>, tensor<2xi64>, tensor<2xi64>) -> ()
    return
  }
}
