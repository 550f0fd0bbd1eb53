// The passes of the CPU back end, in the order of the pipeline.

include "mlir/Pass/PassBase.td"

class TargetPass<string name, string root> : Pass<name, root> {
  let options = [
    Option<"triple", "triple", "std::string", [{""}], "Default: this machine's">,
    Option<"cpu", "cpu", "std::string", [{""}], "Default: this machine's">];
}

def ChooseWinogradTiles : TargetPass<"cpu-choose-winograd-tiles", "mlir::func::FuncOp"> {
  let summary = "Mark the convolutions that are faster in Winograd's tiles, and say which";
}

def PromoteProducts : TargetPass<"cpu-promote-products", "mlir::func::FuncOp"> {
  let summary = "Convert to float32 the 16-bit operands that a product reads often";
}

def WidenConvolutions : TargetPass<"cpu-widen-convolutions", "mlir::func::FuncOp"> {
  let summary = "Rearrange the convolutions whose features would leave most of a vector empty";
  let description = [{
    The taps of a row become further features, or a copy of the image has its
    groups or its columns last.
  }];
}

def Strassen : TargetPass<"cpu-strassen", "mlir::func::FuncOp"> {
  let summary = "Multiply large matrices with seven products of their quarters";
}

def Winograd : TargetPass<"cpu-winograd", "mlir::func::FuncOp"> {
  let summary = "Compute the marked convolutions with fewer products";
  let description = [{
    It runs after fusion, so that the elementwise code or the pool behind a
    convolution can join its output transform.
  }];
}

def PairProducts : TargetPass<"cpu-pair-products", "mlir::func::FuncOp"> {
  let summary = "Trade a third of a contraction's products for additions";
  let description = [{
    For processors that add beside their multiply-adds. Scales the operands by
    powers of two, and gives the `firn.reduce` the corrections for its pairs.
  }];
}

def FormStrips : TargetPass<"cpu-form-strips", "mlir::func::FuncOp"> {
  let summary = "Run chains of nests strip by strip, so that the tensors between them stay in cache";
}

def PackWeights : TargetPass<"cpu-pack-weights", "mlir::func::FuncOp"> {
  let summary = "Lay out the weights of a contraction in the order that it reads them";
  let description = [{
    Chooses the width of each register tile, and copies the weights into panels
    of that width. The copy is a loop nest like any other: it is folded if the
    weights are constant, and runs with each call if they are not.
  }];
}

def AlternateDirections : TargetPass<"cpu-alternate-directions", "mlir::func::FuncOp"> {
  let summary = "Read the packed weights of a loop backwards in every other iteration";
}

def FoldConstants : Pass<"cpu-fold-constants", "mlir::ModuleOp"> {
  let summary = "Run the kernels whose operands are all constant";
  let description = [{
    They are compiled in one batch, for the baseline processor so that results do
    not depend on the build machine. Nothing folds to much more than its inputs.
  }];
  let dependentDialects = ["mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect",
                           "mlir::cf::ControlFlowDialect"];
}

def BuildTables : Pass<"cpu-build-tables", "mlir::ModuleOp"> {
  let summary = "Fill the tables that the initialiser fills from constants";
  let description = [{
    The runtime's own functions fill them here. Each table becomes one constant
    with no pointers in it, so that creating an instance takes constant time.
  }];
}

def GenerateCode : TargetPass<"cpu-generate-code", "mlir::ModuleOp"> {
  let summary = "Turn a plan and its kernels into vector code";
  let dependentDialects = ["mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect",
                           "mlir::cf::ControlFlowDialect"];
}
