// Moves each loop nest into a kernel. Tensors, sizes and base offsets become
// arguments, so that the layers of a deep or unrolled network share code.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/IndexAnalysis.h"
#include "dialects/firn/Module.h"
#include "passes/Passes.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

namespace firn {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// Where the accesses of a tensor start at a constant offset, as in one step of
/// an unrolled loop, makes that offset a value from outside. Returns those.
static DenseSet<Value> extractBaseOffsets(UpdateOp update) {
  IndexAnalysis indices;
  llvm::MapVector<Value, SmallVector<Operation *>> accesses;
  update.walk([&](Operation *op) {
    if (isa<LoadOp, StoreOp, CurrentOp>(op))
      accesses[isa<LoadOp>(op) ? op->getOperand(0) : update].push_back(op);
  });

  DenseSet<Value> bases;
  for (auto &[tensor, ops] : accesses) {
    int64_t least = std::numeric_limits<int64_t>::max();
    for (Operation *op : ops)
      least = std::min(least, indices.getOffset(op).getConstantTerm());
    if (least <= 0)
      continue;
    ImplicitLocOpBuilder builder(update.getLoc(), update);
    Value base = arith::ConstantIndexOp::create(builder, least);
    bases.insert(base);
    Index shift = Index(indices.addSymbol(base, {})) - least;
    for (Operation *op : ops) {
      builder.setInsertionPoint(op);
      op->getOpOperands().back().set(
          emitIndex(builder, indices.getOffset(op) + shift));
    }
  }
  return bases;
}

/// Takes the constant factor out of each run-time extent, and returns those.
/// The kernel multiplies it back in, and so knows that 49 rows an image fill
/// tiles of 7.
static SmallVector<int64_t> extractFactors(UpdateOp update) {
  IndexAnalysis indices;
  ImplicitLocOpBuilder builder(update.getLoc(), update);
  SmallVector<int64_t> factors;
  for (OpOperand &operand : update.getDynamicExtentsMutable()) {
    Index extent = indices.get(operand.get());
    bool isMultiple = extent.getTerms().size() == 1 && !extent.getConstant();
    factors.push_back(
        isMultiple ? std::max<int64_t>(extent.getTerms()[0].coefficient, 1)
                   : 1);
    if (factors.back() > 1)
      operand.set(emitIndex(builder, floorDiv(extent, factors.back())));
  }
  return factors;
}

/// The values that the kernel takes, its destination first. Literals are copied
/// into it, but for its extents and `bases`.
static SmallVector<Value> captureOperands(Operation *op,
                                          const DenseSet<Value> &bases) {
  Region &body = op->getRegion(0);
  eraseDeadCode(body.front());
  OperandRange extents = op->getOperands().drop_front();
  SetVector<Value> captured(llvm::from_range, extents);
  getUsedValuesDefinedAbove(body, captured);

  SmallVector<Value> operands{op->getOperand(0)};
  OpBuilder builder = OpBuilder::atBlockBegin(&body.front());
  for (Value value : captured) {
    auto literal = value.getDefiningOp<arith::ConstantOp>();
    if (literal && !bases.contains(value) &&
        !llvm::is_contained(extents, value))
      replaceAllUsesInRegionWith(value, builder.clone(*literal)->getResult(0),
                                 body);
    else
      operands.push_back(value);
  }
  return operands;
}

static OwningOpRef<func::FuncOp> makeKernel(Operation *op, ValueRange operands,
                                            ArrayRef<int64_t> factors) {
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  auto kernel = func::FuncOp::create(
      builder, "kernel",
      builder.getFunctionType(operands.getTypes(), op->getResultTypes()));
  kernel.setPrivate();
  kernel->setAttr(kernelAttribute, builder.getUnitAttr());
  builder.setInsertionPointToStart(kernel.addEntryBlock());
  IRMapping mapping;
  mapping.map(operands.drop_front(), kernel.getArguments().drop_front());
  SmallVector<Value> own{kernel.getArgument(0)};
  for (auto [extent, factor] :
       llvm::zip(op->getOperands().drop_front(), factors)) {
    own.push_back(mapping.lookup(extent));
    if (factor > 1)
      own.back() = arith::MulIOp::create(
          builder, own.back(), arith::ConstantIndexOp::create(builder, factor));
  }
  Operation *copy = builder.clone(*op, mapping);
  copy->setOperands(own);
  func::ReturnOp::create(builder, copy->getResults());
  return kernel;
}

static llvm::hash_code hashStructure(func::FuncOp kernel) {
  llvm::hash_code hash = hash_value(kernel.getFunctionType());
  kernel.getBody().walk([&](Operation *op) {
    hash =
        llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                     op, OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}

  void outline(UpdateOp update) {
    SmallVector<int64_t> factors = extractFactors(update);
    replace(update, captureOperands(update, extractBaseOffsets(update)),
            factors);
  }

  void outline(StripsOp strips) {
    replace(strips, captureOperands(strips, {}), /*factors=*/1);
  }

private:
  void replace(Operation *op, ArrayRef<Value> operands,
               ArrayRef<int64_t> factors) {
    func::FuncOp kernel = share(makeKernel(op, operands, factors));
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    // Strips fail if there is no memory for their scratch.
    op->replaceAllUsesWith(LaunchOp::create(builder, kernel.getSymName(),
                                            operands[0], operands.drop_front(),
                                            holds<CheckOp, StripsOp>(op)));
    op->erase();
  }
  func::FuncOp share(OwningOpRef<func::FuncOp> kernel) {
    SmallVector<func::FuncOp, 1> &similar = kernels[hashStructure(*kernel)];
    for (func::FuncOp other : similar)
      if (OperationEquivalence::isRegionEquivalentTo(
              &other.getBody(), &kernel->getBody(),
              OperationEquivalence::IgnoreLocations))
        return other;
    kernel->setSymName("kernel" + std::to_string(count++));
    symbols.insert(*kernel);
    return similar.emplace_back(kernel.release());
  }

  SymbolTable symbols;
  DenseMap<llvm::hash_code, SmallVector<func::FuncOp, 1>> kernels;
  unsigned count = 0;
};

struct OutlineKernels : firn::impl::OutlineKernelsBase<OutlineKernels> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (func::FuncOp function : getFunctions(getOperation())) {
      for (UpdateOp update : getOpsOutsideBodies<UpdateOp>(function))
        outliner.outline(update);
      for (StripsOp strips : getOpsOutsideBodies<StripsOp>(function))
        outliner.outline(strips);
      eraseDeadCode(function.front());
    }
  }
};
} // namespace
