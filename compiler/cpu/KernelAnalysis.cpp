// Dependences and strides in a loop nest.

#include "compiler/cpu/KernelAnalysis.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

int64_t cpu::estimate(const Index &size, int64_t guess) {
  Index::Substitution guesses;
  size.forEachAtom([&](const Atom &atom) {
    if (atom.isLeaf())
      guesses.try_emplace(&atom, guess);
  });
  return std::max<int64_t>(size.substitute(guesses).getConstantTerm(), 1);
}

static bool yieldsIdentity(Block &block, arith::AtomicRMWKind kind) {
  Value value = block.back().getOperand(0);
  OpBuilder builder(value.getContext());
  Attribute constant;
  return matchPattern(value, m_Constant(&constant)) &&
         llvm::all_of(block, [](Operation &op) { return isPure(&op); }) &&
         constant == arith::getIdentityValueAttr(kind, value.getType(), builder,
                                                 value.getLoc());
}

TermShape::TermShape(Block &block, arith::AtomicRMWKind kind)
    : value(block.back().getOperand(0)) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != &block || !value.hasOneUse())
    return;
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && reduce.getKind() == kind)
    nested = reduce;
  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch && yieldsIdentity(*branch.elseBlock(), kind))
    guard = branch;
  if (kind == arith::AtomicRMWKind::addf)
    product = dyn_cast<arith::MulFOp>(op);
}

ReduceOp cpu::getInnermost(ReduceOp reduce) {
  for (Block *block = &reduce.getBlock();;) {
    TermShape term(*block, reduce.getKind());
    if (!term.nested && !term.guard)
      return reduce;
    reduce = term.nested ? term.nested : reduce;
    block = term.nested ? &reduce.getBlock() : term.guard.thenBlock();
  }
}

KernelAnalysis::KernelAnalysis(UpdateOp update)
    : update(update), loops(indices.getLoops(update)),
      hoistedDepth(loops.size()) {
  update->walk<WalkOrder::PreOrder>([&](LoopsOp op) {
    for (Value loop : op.getBlock().getArguments())
      loopNumbers.try_emplace(loop, loopNumbers.size());
  });
  for (auto [loop, number] : loopNumbers) {
    dependences[loop].resize(loopNumbers.size());
    dependences[loop].set(number);
  }
  update.getRegion().walk([&](Operation *op) { traceDependences(op); });

  for (auto reduce : update.getBlock().getOps<ReduceOp>())
    hoistedDepth = std::min(hoistedDepth, getNaturalDepth(reduce));
  update->walk<WalkOrder::PreOrder>([&](ReduceOp reduce) {
    if (reduce.getContraction() && !contraction)
      contraction = reduce;
  });
  while (contraction && contraction->getParentOfType<ReduceOp>())
    contraction = contraction->getParentOfType<ReduceOp>();
}

/// Visits an op after those inside it.
void KernelAnalysis::traceDependences(Operation *op) {
  llvm::SmallBitVector loopsUsed(loopNumbers.size());
  for (Value operand : op->getOperands())
    loopsUsed |= dependences.lookup(operand);
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      loopsUsed |= opDependences[&inner];
  if (isa<StoreOp, CurrentOp>(op))
    loopsUsed.set(0, loops.size());
  if (auto reduce = dyn_cast<ReduceOp>(op))
    for (Value loop : reduce.getBlock().getArguments())
      loopsUsed.reset(loopNumbers[loop]);

  for (Value result : op->getResults())
    dependences[result] = loopsUsed;
  opDependences[op] = loopsUsed;
  if (isa<LoadOp, StoreOp, CurrentOp>(op))
    accesses.push_back(op);
}

bool KernelAnalysis::dependsOn(Value value, Value loop) const {
  auto found = dependences.find(value);
  return found != dependences.end() && found->second[loopNumbers.at(loop)];
}

std::optional<Index> KernelAnalysis::getStride(Operation *access, Value loop) {
  Index offset = indices.getOffset(access);
  if (offset.anyAtom([&](const Atom &atom) {
        return atom.kind == Atom::Symbol && dependsOn(atom.value, loop);
      }))
    return std::nullopt;
  return offset.getStride(*indices.get(loop).getAtom());
}

bool KernelAnalysis::canJam(Value loop) {
  auto argument = cast<BlockArgument>(loop);
  if (argument.getOwner() == &update.getBlock() &&
      update.isOrdered(argument.getArgNumber()))
    return false;
  return !update
              ->walk([&](ReduceOp reduce) {
                bool varies =
                    llvm::any_of(reduce.getDynamicExtents(),
                                 [&](Value v) { return dependsOn(v, loop); });
                return varies ? WalkResult::interrupt() : WalkResult::advance();
              })
              .wasInterrupted();
}

bool KernelAnalysis::isGuarded(ArrayRef<Value> by) {
  bool guarded = false;
  update->walk([&](scf::IfOp branch) {
    guarded |=
        (branch->getParentOfType<ReduceOp>() || holds<ReduceOp>(branch)) &&
        llvm::all_of(by, [&](Value loop) {
          return dependsOn(branch.getCondition(), loop);
        });
  });
  return guarded;
}

Product KernelAnalysis::findProduct(std::optional<unsigned> columns) {
  SmallVector<LoadOp> loads;
  if (contraction)
    contraction->walk([&](LoadOp load) { loads.push_back(load); });
  if (loads.size() != 2 || loops.empty())
    return {};
  for (int which : {1, 0})
    if (dependsOn(loads[which], getLoop(columns.value_or(loops.size() - 1))))
      return {loads[which], loads[1 - which]};
  return {};
}

bool KernelAnalysis::hasNarrowPairs() {
  Product product = findProduct();
  if (!product.weights || !contraction.getType().isF32())
    return false;
  ReduceOp innermost = getInnermost(contraction);
  TermShape term(innermost.getBlock(), innermost.getKind());
  auto isWidened = [&](Value factor) {
    auto widened = factor.getDefiningOp<arith::ExtFOp>();
    return widened && widened.getIn().getType().isBF16() &&
           (widened.getIn() == product.weights ||
            widened.getIn() == product.other);
  };
  ArrayRef<int64_t> extents = innermost.getStaticExtents();
  return term.product && llvm::all_of(term.product.getOperands(), isWidened) &&
         !extents.empty() && extents.back() > 0 && extents.back() % 2 == 0 &&
         !dependsOn(product.other, getLoop(loops.size() - 1)) &&
         dependsOn(product.weights,
                   innermost.getBlock().getArguments().back()) &&
         getStride(product.other, innermost.getBlock().getArguments().back()) ==
             1;
}

bool KernelAnalysis::canCopy(LoadOp load) {
  // A copy inside a strip is scratch, which has a static size.
  if (isa<StripsOp>(update->getParentOp()) &&
      llvm::any_of(loops, [&](const Atom *loop) {
        return !loop->getExtent().getConstant() && dependsOn(load, loop->value);
      }))
    return false;
  auto isInner = [](const Atom &atom) {
    return atom.kind == Atom::Symbol &&
           getNest(Value(atom.value).getParentBlock()->getParentOp());
  };
  return !indices.getOffset(load).anyAtom([&](const Atom &atom) {
    return isInner(atom) || (atom.kind == Atom::Loop &&
                             atom.getExtent().anyAtom([&](const Atom &part) {
                               return part.kind == Atom::Loop || isInner(part);
                             }));
  });
}

bool cpu::isPreparedOnce(Value weights, Operation *user,
                         const DenseSet<Value> &constants) {
  return constants.contains(weights) ||
         (isa<scf::WhileOp, StripsOp>(user->getParentOp()) &&
          weights.getParentBlock() != user->getBlock());
}

unsigned KernelAnalysis::getNaturalDepth(Operation *op) const {
  const llvm::SmallBitVector &loopsUsed = opDependences.at(op);
  unsigned depth = loops.size();
  while (depth > 0 && !loopsUsed[depth - 1])
    --depth;
  return depth;
}

unsigned KernelAnalysis::getDepth(Operation *op) const {
  return hoistedDepth < loops.size() ? getNaturalDepth(op) : loops.size();
}
