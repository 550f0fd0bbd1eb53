// RUN: firn-opt %s --hoist-reads | FileCheck %s

firn.variable @weights "weights" : tensor<8xf32>
firn.variable @last "last" : tensor<8xf32>
firn.variable @other "other" : tensor<8xf32>

func.func private @set_other(%x: tensor<8xf32>) {
  firn.assign @other, %x : tensor<8xf32>
  return
}

// CHECK-LABEL: func @only_what_the_loop_leaves_alone
// CHECK-NEXT:    firn.read @weights
// CHECK-NEXT:    scf.while
// CHECK:           firn.read @last
// CHECK-NEXT:      firn.read @other
func.func @only_what_the_loop_leaves_alone(%more: i1) {
  scf.while : () -> () {
    scf.condition(%more)
  } do {
    %last = firn.read @last : tensor<8xf32>
    %weights = firn.read @weights : tensor<8xf32>
    %other = firn.read @other : tensor<8xf32>
    firn.assign @last, %weights : tensor<8xf32>
    func.call @set_other(%last) : (tensor<8xf32>) -> ()
    scf.yield
  }
  return
}
