// RUN: firn-opt %s --freeze-variables --lower-tf | FileCheck %s

!f = tensor<*xf32>
!h = tensor<*x!tf.resource>
!v = tensor<*x!tf.variant>

firn.variable @gain "gain" : tensor<f32> = dense<3.0> : tensor<f32>

// The dataset holds the fed tensor that its function captures. The size of an
// element is known at compile time, though the graph does not state it.
// CHECK-LABEL: func @map
// CHECK:         firn.call "firn_rt_data_slices"
// CHECK:         %[[ADDRESS:.*]] = firn.callback @[[CALLBACK:[a-z_0-9]+]]
// CHECK:         firn.call "firn_rt_data_put", {{.*}}%arg1
// CHECK:         firn.call "firn_rt_data_map", {{.*}}%[[ADDRESS]]
// CHECK:         firn.call "firn_rt_iterator_read", {{.*}} : tensor<70xf32>
func.func @map(%rows: tensor<?x70xf32>, %shift: tensor<70xf32>) -> !f {
  %gain = "tf.VarHandleOp"() {dtype = f32, shape = array<i64>, shared_name = "gain"} : () -> !h
  %slices = "tf.TensorSliceDataset"(%rows) {Toutput_types = [f32]} : (tensor<?x70xf32>) -> !v
  %mapped = "tf.MapDataset"(%slices, %shift, %gain) {Targuments = [f32, !tf.resource], f = @scale}
      : (!v, tensor<70xf32>, !h) -> !v
  %y = "tf.DatasetToSingleElement"(%mapped) {output_types = [f32]} : (!v) -> !f
  return %y : !f
}

func.func private @scale(%x: !f, %shift: !f, %handle: !h) -> !f {
  %gain = "tf.ReadVariableOp"(%handle) {dtype = f32} : (!h) -> !f
  %scaled = "tf.Mul"(%x, %gain) : (!f, !f) -> !f
  %y = "tf.AddV2"(%scaled, %shift) : (!f, !f) -> !f
  return %y : !f
}

// A scan that is only reduced joins the loop, which carries its state once.
// CHECK-LABEL: func @loop
// CHECK-NOT:     firn.callback
// CHECK:         scf.while {{.*}} : (index, i64, tensor<70xf32>) ->
// CHECK:           firn.call "firn_rt_iterator_read"
// CHECK:           arith.addf
// CHECK:           firn.call "firn_rt_iterator_next"
// CHECK:         firn.call "firn_rt_iterator_stop"
func.func @loop(%rows: tensor<?x70xf32>, %first: tensor<70xf32>) -> !f {
  %slices = "tf.TensorSliceDataset"(%rows) {Toutput_types = [f32]} : (tensor<?x70xf32>) -> !v
  %sums = "tf.ScanDataset"(%slices, %first) {Targuments = [], Tstate = [f32], f = @add}
      : (!v, tensor<70xf32>) -> !v
  %y = "tf.ReduceDataset"(%sums, %first) {Targuments = [], Tstate = [f32], f = @last, output_types = [f32]}
      : (!v, tensor<70xf32>) -> !f
  return %y : !f
}

func.func private @add(%sum: !f, %x: !f) -> (!f, !f) {
  %y = "tf.AddV2"(%sum, %x) : (!f, !f) -> !f
  return %y, %y : !f, !f
}

func.func private @last(%old: !f, %new: !f) -> !f {
  return %new : !f
}

// A variable that only a dataset's function reads is a constant there.
// CHECK:       func private @[[CALLBACK]](%arg0: i64 {{.*}}, %arg1: tensor<70xf32> {{.*}}, %arg2: tensor<70xf32>
// CHECK-SAME:    firn.callback
// CHECK-NOT:     firn.read
// CHECK:         arith.constant 3.0
// CHECK:         arith.mulf
// CHECK:         firn.call "firn_rt_data_put"
