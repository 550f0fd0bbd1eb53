// Brings each loop nest to the form that the back ends schedule: an update with
// as few loops as possible, whose accesses are row-major offsets.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/IndexAnalysis.h"
#include "passes/Passes.h"
#include "passes/fusion/Splitting.h"

#include "llvm/ADT/MapVector.h"

namespace firn {
#define GEN_PASS_DEF_NORMALIZELOOPS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

namespace {

struct Loop {
  const Atom *atom;
  Index extent;
  bool ordered;
};

/// Works on the nest's indices alone, and then builds the nest again.
class Normalizer {
public:
  explicit Normalizer(LoopsOp nest);
  Value build();

private:
  void collect(Operation *op);
  void substitute(const Index::Substitution &values);
  Loop makeLoop(const Index &extent, bool ordered) {
    return {&indices.addLoop({}, extent), extent, ordered};
  }
  void dropSingleLoops();
  const Atom *findSplit(const Atom &atom);
  bool splitOne();
  bool mergeOne();

  Value emit(const Index &index);
  MixedIndices emitExtents(Operation *op);
  void buildBody(LoopsOp from, LoopsOp to);
  void buildBlock(Block &from);
  void buildOp(Operation &op);

  LoopsOp nest;
  IndexAnalysis indices;
  /// Of the nest and of each reduction in it.
  llvm::MapVector<Operation *, SmallVector<Loop, 4>> loops;
  /// Every index that is put to use: the offset of an access, by its op, or an
  /// operand of anything but index arithmetic, by its value.
  llvm::MapVector<llvm::PointerUnion<Operation *, Value>, Index> uses;

  ImplicitLocOpBuilder builder;
  IRMapping mapping;
  DenseMap<const Atom *, Value> loopValues;
};

} // namespace

Normalizer::Normalizer(LoopsOp nest)
    : nest(nest), builder(nest.getLoc(), nest) {
  nest->walk<WalkOrder::PreOrder>([&](Operation *op) { collect(op); });
  dropSingleLoops();
  while (splitOne())
    ;
  dropSingleLoops();
  while (mergeOne())
    ;
}

void Normalizer::collect(Operation *op) {
  if (auto loopsOp = dyn_cast<LoopsOp>(op)) {
    auto update = dyn_cast<UpdateOp>(op);
    SmallVector<Loop, 4> &list = loops[op];
    for (auto [number, atom] : llvm::enumerate(indices.getLoops(loopsOp)))
      list.push_back(
          {atom, atom->getExtent(), update && update.isOrdered(number)});
  } else if (isa<LoadOp, StoreOp, CurrentOp>(op)) {
    uses[op] = indices.getOffset(op);
  } else if (isa<YieldOp>(op) && isa<MapOp>(op->getParentOp())) {
    uses[op] = linearize(indices.get(nest.getBlock().getArguments()),
                         indices.getExtents(nest));
  } else if (!isIndexArithmetic(op)) {
    for (Value operand : op->getOperands())
      if (operand.getType().isIndex())
        uses[operand] = indices.get(operand);
  }
}

void Normalizer::substitute(const Index::Substitution &values) {
  for (auto &[user, index] : uses)
    index = index.substitute(values);
  for (auto &[op, list] : loops)
    for (Loop &loop : list)
      loop.extent = loop.extent.substitute(values);
}

void Normalizer::dropSingleLoops() {
  Index::Substitution zeros;
  for (auto &[op, list] : loops)
    llvm::erase_if(list, [&](const Loop &loop) {
      return loop.extent == 1 && zeros.try_emplace(loop.atom, 0).second;
    });
  substitute(zeros);
}

/// The even division of a loop by which to split it, to simplify `atom`. Of a
/// shifted index, such as `(i + 1) / 2` under a padded stride, only the phase
/// is then left to divide.
const Atom *Normalizer::findSplit(const Atom &atom) {
  if (atom.kind != Atom::FloorDiv)
    return nullptr;
  if (getExtentAsLoop(atom) && atom.lhs.getAtom()->kind == Atom::Loop)
    return &atom;
  for (const Loop &loop : loops[nest]) {
    if (!atom.rhs.getConstant() || atom.lhs.getStride(*loop.atom) != 1)
      continue;
    const Atom *unshifted = floorDiv(Index(*loop.atom), atom.rhs).getAtom();
    if (unshifted && getExtentAsLoop(*unshifted))
      return unshifted;
  }
  return nullptr;
}

bool Normalizer::splitOne() {
  const Atom *division = nullptr;
  for (auto &[user, index] : uses)
    index.forEachAtom([&](const Atom &atom) {
      if (!division)
        division = findSplit(atom);
    });
  if (!division)
    return false;

  const Atom *whole = division->lhs.getAtom();
  for (auto &[op, list] : loops) {
    Loop *loop = llvm::find_if(list, [&](Loop &l) { return l.atom == whole; });
    if (loop == list.end())
      continue;
    Loop outer = makeLoop(floorDiv(loop->extent, division->rhs), loop->ordered);
    Loop inner = *loop = makeLoop(division->rhs, loop->ordered);
    list.insert(loop, outer);
    substitute({{whole, Index(*outer.atom) * inner.extent + Index(*inner.atom)},
                {division, Index(*outer.atom)}});
  }
  return true;
}

bool Normalizer::mergeOne() {
  for (auto &[op, list] : loops)
    for (size_t at = 1; at < list.size(); ++at) {
      Loop outer = list[at - 1], inner = list[at];
      // They are one loop if the inner alone, run on, gives the same indices.
      Index::Substitution runOn{
          {outer.atom, 0},
          {inner.atom, Index(*outer.atom) * inner.extent + Index(*inner.atom)}};
      auto agrees = [&](const Index &index) {
        // A division of the inner loop alone would hide that the index does
        // not vary with the outer one.
        return index.substitute(runOn) == index &&
               !index.anyAtom([&](const Atom &atom) {
                 return !atom.isLeaf() && atom.lhs.dependsOn(*inner.atom) &&
                        !atom.lhs.dependsOn(*outer.atom);
               });
      };
      auto extentsAgree = [&](const auto &entry) {
        return llvm::all_of(entry.second, [&](const Loop &loop) {
          return agrees(loop.extent);
        });
      };
      if (outer.ordered != inner.ordered ||
          !llvm::all_of(llvm::make_second_range(uses), agrees) ||
          !llvm::all_of(loops, extentsAgree))
        continue;
      list[at] = makeLoop(outer.extent * inner.extent, inner.ordered);
      Index merged(*list[at].atom);
      list.erase(&list[at - 1]);
      substitute({{outer.atom, 0}, {inner.atom, merged}});
      return true;
    }
  return false;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

Value Normalizer::emit(const Index &index) {
  return emitIndex(
      builder, index, builder.getIndexType(), [&](const Atom &atom) {
        if (atom.kind == Atom::Loop)
          return loopValues.at(&atom);
        return atom.value ? mapping.lookupOrDefault(atom.value) : Value();
      });
}

MixedIndices Normalizer::emitExtents(Operation *op) {
  return {
      llvm::map_to_vector(loops[op], [](Loop &loop) { return loop.extent; }),
      [&](const Index &extent) { return emit(extent); }};
}

void Normalizer::buildBody(LoopsOp from, LoopsOp to) {
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&to->getRegion(0));
  for (const Loop &loop : loops[from])
    loopValues[loop.atom] =
        body->addArgument(builder.getIndexType(), to.getLoc());
  buildBlock(from.getBlock());
}

void Normalizer::buildBlock(Block &from) {
  for (Operation &op : from) {
    builder.setLoc(op.getLoc());
    if (!isIndexArithmetic(&op))
      buildOp(op);
  }
}

void Normalizer::buildOp(Operation &op) {
  if (auto *offset = uses.find(&op); offset != uses.end()) {
    Value at = emit(offset->second);
    if (auto load = dyn_cast<LoadOp>(op))
      mapping.map(load.getResult(),
                  LoadOp::create(builder, skipReshapes(load.getSource()), at));
    else if (auto current = dyn_cast<CurrentOp>(op))
      mapping.map(current.getResult(),
                  CurrentOp::create(builder, current.getType(), at));
    else
      StoreOp::create(builder, mapping.lookupOrDefault(op.getOperand(0)), at);
    return;
  }

  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    MixedIndices extents = emitExtents(reduce);
    auto copy = ReduceOp::create(
        builder, reduce.getType(), reduce.getKind(), extents.values,
        extents.constants, reduce.getContraction(),
        llvm::map_to_vector(reduce.getCorrections(), [&](Value x) {
          return mapping.lookupOrDefault(x);
        }));
    mapping.map(reduce.getResult(), copy.getResult());
    return buildBody(reduce, copy);
  }

  SmallVector<Value> operands =
      llvm::map_to_vector(op.getOperands(), [&](Value x) {
        return x.getType().isIndex() ? emit(uses[x])
                                     : mapping.lookupOrDefault(x);
      });
  Operation *copy = builder.cloneWithoutRegions(op, mapping);
  copy->setOperands(operands);
  for (auto [from, to] : llvm::zip(op.getRegions(), copy->getRegions()))
    for (Block &block : from) {
      OpBuilder::InsertionGuard guard(builder);
      builder.createBlock(&to);
      buildBlock(block);
    }
}

Value Normalizer::build() {
  Value destination =
      isa<UpdateOp>(*nest)
          ? nest->getOperand(0)
          : tensor::EmptyOp::create(builder, nest->getResult(0).getType(),
                                    nest.getDynamicExtents());
  SmallVector<int64_t> ordered;
  for (auto [number, loop] : llvm::enumerate(loops[nest]))
    if (loop.ordered)
      ordered.push_back(int64_t(number));
  MixedIndices extents = emitExtents(nest);
  auto update = UpdateOp::create(builder, destination, extents.values,
                                 extents.constants, ordered);
  buildBody(nest, update);
  return update;
}

namespace {
struct NormalizeLoops : firn::impl::NormalizeLoopsBase<NormalizeLoops> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    for (Operation *op : getOpsOutsideBodies(getOperation())) {
      if (auto nest = dyn_cast<LoopsOp>(op)) {
        op->getResult(0).replaceAllUsesWith(Normalizer(nest).build());
        op->erase();
      } else if (auto load = dyn_cast<LoadOp>(op)) {
        ImplicitLocOpBuilder builder(load.getLoc(), load);
        load.getIndicesMutable().assign(
            emitIndex(builder, IndexAnalysis().getOffset(load)));
      }
    }
    eraseDeadCode(body);
  }
};
} // namespace
