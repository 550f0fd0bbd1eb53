// Fusion across contractions: a chain of nests runs strip by strip, and the
// tensors between them shrink to scratch memory that stays in cache.

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/strips/Chains.h"
#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"

namespace firn::cpu {
#define GEN_PASS_DEF_FORMSTRIPS
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

namespace {
class ChainBuilder {
public:
  explicit ChainBuilder(const Chain &chain)
      : chain(chain), last(chain.slices[0].nest->update),
        builder(last.getLoc(), last) {}
  StripsOp run();

private:
  Value emit(const Index &index);
  UpdateOp copy(const Slice &slice, Value destination);

  void skipOverlap(UpdateOp update, const Slice &slice);

  const Chain &chain;
  UpdateOp last;
  ImplicitLocOpBuilder builder;
  DenseMap<const Atom *, Value> values;
  /// For the result of each nest so far: its scratch, and where in it that
  /// starts.
  DenseMap<Value, std::pair<Value, Index>> scratch;
};
} // namespace

/// What depends on the strip alone is computed once, outside the nest.
Value ChainBuilder::emit(const Index &index) {
  return emitIndex(
      builder, index, builder.getIndexType(), [&](const Atom &atom) {
        if (atom.value || values.contains(&atom))
          return atom.value ? atom.value : values[&atom];
        LoopsOp nest = getNest(builder.getBlock()->getParentOp());
        if (!nest || Index(atom).anyAtom([&](const Atom &part) {
              return part.kind == Atom::Loop && &part != chain.strip;
            }))
          return Value();
        OpBuilder::InsertionGuard guard(builder);
        builder.setInsertionPoint(nest);
        Value value = emit(Index(atom));
        return values[&atom] = value;
      });
}

UpdateOp ChainBuilder::copy(const Slice &slice, Value destination) {
  UpdateOp original = slice.nest->update;
  SmallVector<const Atom *> loops{slice.point};
  llvm::append_range(loops, llvm::drop_begin(slice.loops, slice.depth));
  auto update =
      UpdateOp::create(builder, original.getLoc(), destination, ValueRange(),
                       llvm::map_to_vector(loops, [](const Atom *loop) {
                         return loop->getExtent().getConstantTerm();
                       }));

  update->setDiscardableAttrs(original->getDiscardableAttrDictionary());

  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&update.getRegion());
  IRMapping mapping;
  values[slice.point] =
      body->addArgument(builder.getIndexType(), update.getLoc());
  for (const Atom *loop : llvm::drop_begin(loops))
    mapping.map(loop->value,
                body->addArgument(builder.getIndexType(), update.getLoc()));
  for (const Atom *loop : ArrayRef(slice.loops).take_front(slice.depth))
    mapping.map(loop->value, emit(slice.outer.at(loop)));
  for (Operation &op : original.getBlock())
    builder.clone(op, mapping);

  body->walk([&](Operation *op) {
    Index start;
    if (auto load = dyn_cast<LoadOp>(op)) {
      auto found = scratch.find(load.getSource());
      if (found == scratch.end())
        return;
      load.getSourceMutable().assign(found->second.first);
      start = found->second.second;
    } else if (isa<StoreOp, CurrentOp>(op)) {
      start = slice.firstElement;
    } else {
      return;
    }
    builder.setInsertionPoint(op);
    OpOperand &offset = op->getOpOperands().back();
    offset.set(arith::SubIOp::create(builder, offset.get(), emit(start)));
  });
  return update;
}

/// The last strip leaves to the one before what that has written.
void ChainBuilder::skipOverlap(UpdateOp update, const Slice &slice) {
  Index own = Index(*chain.strip) * slice.point->getExtent();
  if (own == slice.first)
    return;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&update.getBlock());
  Value isOwn =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                            values[slice.point], emit(own - slice.first));
  update.walk([&](StoreOp store) {
    builder.setInsertionPoint(store);
    store->moveBefore(
        scf::IfOp::create(builder, isOwn, /*withElseRegion=*/false)
            .thenYield());
  });
}

StripsOp ChainBuilder::run() {
  auto strips = StripsOp::create(builder, last.getDestination(),
                                 emit(chain.strip->getExtent()));
  Block *body = builder.createBlock(&strips.getRegion());
  values[chain.strip] =
      body->addArgument(builder.getIndexType(), last.getLoc());
  Value soFar = body->addArgument(last.getType(), last.getLoc());
  for (const Slice &slice : llvm::reverse(llvm::drop_begin(chain.slices))) {
    UpdateOp original = slice.nest->update;
    Value empty = tensor::EmptyOp::create(builder, slice.elements,
                                          original.getType().getElementType());
    scratch[original] = {copy(slice, empty), slice.firstElement};
  }
  UpdateOp result = copy(chain.slices[0], soFar);
  skipOverlap(result, chain.slices[0]);
  YieldOp::create(builder, result);
  return strips;
}

namespace {
struct FormStrips : OnTarget<firn::cpu::impl::FormStripsBase<FormStrips>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    Block &body = getOperation().front();
    DenseSet<Value> constants = findConstants(body);
    SetVector<Block *> blocks;
    for (UpdateOp update : getOpsOutsideBodies<UpdateOp>(getOperation()))
      if (!isa<StripsOp>(update->getParentOp()))
        blocks.insert(update->getBlock());
    for (Block *block : blocks)
      forEachChain(*block, constants, target, [](const Chain &chain) {
        UpdateOp last = chain.slices[0].nest->update;
        last.replaceAllUsesWith(ChainBuilder(chain).run().getResult());
      });
    eraseDeadCode(body);
  }
};
} // namespace
