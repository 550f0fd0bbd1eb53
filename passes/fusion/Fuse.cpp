// Fusion: the body of a map replaces the loads of its result.
//
// Maps are visited from last to first, so all the loads of one are already in
// their final kernels, and its body is copied once.

#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/IndexAnalysis.h"
#include "passes/Passes.h"
#include "passes/fusion/Overwrites.h"
#include "passes/fusion/Splitting.h"

namespace firn {
#define GEN_PASS_DEF_FUSE
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// Caps on a kernel, which keep compile time linear. Around a contraction each
/// op is generated once for every accumulator, so fewer are allowed.
static constexpr int64_t maxOps = 256;
static constexpr int64_t maxOpsWithContraction = 48;
static constexpr int64_t maxLoads = 32;
/// A map of at most this many ops and no load, such as a fill, is free.
static constexpr int64_t maxFreeOps = 4;
static constexpr int64_t maxShortRow = 32;

namespace {

/// What a body holds, leaving out constants and index arithmetic.
struct Contents {
  explicit Contents(Operation *nest) {
    nest->getRegion(0).walk([&](Operation *op) {
      ops += !isIndexArithmetic(op) && !isa<arith::ConstantOp, YieldOp>(op);
      loads += isa<LoadOp>(op);
      checks |= isa<CheckOp>(op);
      if (auto reduce = dyn_cast<ReduceOp>(op)) {
        reduces = true;
        contracts |= reduce.getContraction();
      }
    });
  }

  void absorb(const Contents &producer) {
    ops += producer.ops - 1;
    loads += producer.loads - 1;
    reduces |= producer.reduces;
    contracts |= producer.contracts;
    checks |= producer.checks;
  }

  int64_t ops = 0, loads = 0;
  bool reduces = false, contracts = false, checks = false;
};

/// A load of the producer, perhaps through reshapes.
struct Site {
  LoadOp load;
  /// In the producer's own shape.
  Shape indices;
};

class Fuser {
public:
  explicit Fuser(Block &body)
      : constants(findConstants(body)), overwrites(body.getParentOp()) {}
  Fuser(const Fuser &) = delete;
  ~Fuser() {
    for (Operation *op : retired)
      op->erase();
  }

  void fuse(MapOp producer);

private:
  bool findSites(Value tensor, MapOp producer, SmallVectorImpl<Site> &sites);
  bool isFree(MapOp producer);
  Operation *findPlace(ArrayRef<Site> sites);
  SmallVector<const Atom *> getEnclosingLoops(Operation *place, Indices at);
  bool canFuse(MapOp producer, Operation *place, Indices at);
  bool suitsContraction(LoopsOp consumer, const Index &offset);
  void replace(MapOp producer, Operation *place, ArrayRef<Site> sites);
  Contents &getContents(Operation *nest) {
    return contents.try_emplace(nest, nest).first->second;
  }

  IndexAnalysis indices;
  DenseSet<Value> constants;
  Overwrites overwrites;
  std::unordered_map<Operation *, Contents> contents;
  /// Erased last, since the analysis remembers their values.
  SmallVector<Operation *> retired;
};

} // namespace

/// Returns whether loads in bodies are the only uses.
bool Fuser::findSites(Value tensor, MapOp producer,
                      SmallVectorImpl<Site> &sites) {
  bool onlyLoads = true;
  for (Operation *user : tensor.getUsers()) {
    auto load = dyn_cast<LoadOp>(user);
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      onlyLoads &= findSites(reshape, producer, sites);
    else if (!load || !getNest(load))
      onlyLoads = false;
    else if (tensor == producer &&
             std::ssize(load.getIndices()) == producer.getType().getRank())
      sites.push_back({load, indices.get(load.getIndices())});
    else
      sites.push_back({load, delinearize(indices.getOffset(load),
                                         indices.getShape(producer))});
  }
  return onlyLoads;
}

/// Whether computing an element costs no more than loading it would: a fill, or
/// a view that walks its source in order.
bool Fuser::isFree(MapOp producer) {
  const Contents &body = getContents(producer);
  if (body.checks || body.reduces)
    return false;
  if (body.loads == 0)
    return body.ops <= maxFreeOps;
  auto load = producer.getBlock().back().getOperand(0).getDefiningOp<LoadOp>();
  if (!load || body.ops != 1 || !getNest(load))
    return false;
  Index offset = indices.getOffset(load);
  Bounds innermost{0, 0};
  for (const Atom *loop : indices.getLoops(producer)) {
    std::optional<Index> stride = offset.getStride(*loop);
    if (!stride)
      return false;
    if (loop->getExtent() != 1)
      innermost = stride->getBounds();
  }
  return innermost.min >= 0 && innermost.max <= 1;
}

/// The op before which one copy of the producer serves every site, as far out
/// of reductions as its indices allow; null if there is none.
Operation *Fuser::findPlace(ArrayRef<Site> sites) {
  Operation *best = nullptr;
  for (const Site &site : sites) {
    if (site.indices != sites[0].indices ||
        getNest(site.load) != getNest(sites[0].load))
      return nullptr;
    Operation *place = site.load;
    auto usesBlock = [&](const Index &index) {
      return index.anyAtom([&](const Atom &atom) {
        return atom.value &&
               Value(atom.value).getParentBlock() == place->getBlock();
      });
    };
    while (isa<ReduceOp>(place->getParentOp()) &&
           llvm::none_of(site.indices, usesBlock))
      place = place->getParentOp();

    if (best && !best->getBlock()->findAncestorOpInBlock(*place))
      std::swap(best, place);
    Operation *peer =
        best ? best->getBlock()->findAncestorOpInBlock(*place) : place;
    if (!peer)
      return nullptr;
    best = best && best->isBeforeInBlock(peer) ? best : peer;
  }
  return best;
}

/// The loops for each of whose points the code at `place` runs. Directly in a
/// body, it is hoisted out of the inner loops that it does not depend on.
SmallVector<const Atom *> Fuser::getEnclosingLoops(Operation *place,
                                                   Indices at) {
  SmallVector<const Atom *> loops;
  for (auto parent = place->getParentOfType<LoopsOp>(); parent;
       parent = parent->getParentOfType<LoopsOp>())
    llvm::append_range(loops, indices.getLoops(parent));
  llvm::erase_if(loops,
                 [](const Atom *loop) { return loop->getExtent() == 1; });
  auto isNeeded = [&](const Atom *loop) {
    return llvm::any_of(at, [&](const Index &index) {
      return index.anyAtom([&](const Atom &atom) {
        return &atom == loop ||
               (atom.kind == Atom::Symbol &&
                Value(atom.value).getParentBlock() == place->getBlock());
      });
    });
  };
  if (place->getParentOp() == getNest(place))
    while (!loops.empty() && !isNeeded(loops.back()))
      loops.pop_back();
  return loops;
}

/// A register tile needs loops that may run at once, the last of which walks
/// the contraction's columns.
bool Fuser::suitsContraction(LoopsOp consumer, const Index &offset) {
  auto update = dyn_cast<UpdateOp>(*consumer);
  if (getContents(consumer).reduces ||
      (update && !update.getOrdered().empty()) ||
      offset.anyAtom([](const Atom &atom) {
        return atom.kind == Atom::Symbol &&
               getNest(Value(atom.value).getParentBlock()->getParentOp());
      }))
    return false;
  Index innermost = 1;
  for (const Atom *loop : indices.getLoops(consumer)) {
    std::optional<Index> stride = offset.getStride(*loop);
    if (!stride)
      return false;
    if (loop->getExtent() != 1)
      innermost = *stride;
  }
  return innermost == 1;
}

static bool dividesALoopUnevenly(const Index &index) {
  return index.anyAtom([](const Atom &atom) {
    return atom.kind == Atom::FloorDiv && !getExtentAsLoop(atom) &&
           atom.lhs.anyAtom(
               [](const Atom &part) { return part.kind == Atom::Loop; });
  });
}

bool Fuser::canFuse(MapOp producer, Operation *place, Indices at) {
  LoopsOp consumer = getNest(place);
  const Contents &inner = getContents(producer), &outer = getContents(consumer);
  int64_t limit =
      inner.contracts || outer.contracts ? maxOpsWithContraction : maxOps;
  if (consumer->getBlock() != producer->getBlock() ||
      inner.ops + outer.ops > limit || inner.loads + outer.loads > maxLoads ||
      constants.contains(producer) !=
          constants.contains(consumer->getResult(0)) ||
      llvm::any_of(at, dividesALoopUnevenly))
    return false;

  // No element may be computed twice: either there are no more points than
  // elements, or each loop walks a dimension of its own.
  Shape shape = indices.getShape(producer);
  SmallVector<const Atom *> loops = getEnclosingLoops(place, at);
  Index points = 1;
  for (const Atom *loop : loops)
    points *= loop->getExtent();
  auto walksADimension = [&](const Atom *loop) {
    return llvm::any_of(at, [&](const Index &index) {
      std::optional<Index> stride = index.getStride(*loop);
      return stride && stride->getConstant() && *stride != 0 &&
             llvm::count_if(loops, [&](const Atom *other) {
               return index.dependsOn(*other);
             }) == 1;
    });
  };
  bool isOneToOne = llvm::all_of(loops, walksADimension);
  if (!isOneToOne && !(product(shape) - points).isNonNegative())
    return false;

  bool alwaysRuns = place->getParentOp() == consumer;
  // TensorFlow checks every element, whether it is used or not.
  if (inner.checks && !(alwaysRuns && isOneToOne && points == product(shape) &&
                        points == product(indices.getExtents(consumer))))
    return false;
  if (inner.reduces && (!alwaysRuns || outer.contracts))
    return false;
  // Many short rows are reduced faster together than each before its own use.
  Index row = indices.getExtents(consumer).empty()
                  ? 1
                  : indices.getExtents(consumer).back();
  if (inner.reduces && !inner.contracts &&
      points != product(indices.getExtents(consumer)) &&
      row.getBounds().max <= maxShortRow &&
      points.getBounds().min >= maxShortRow)
    return false;
  return !inner.contracts || (points == product(indices.getExtents(consumer)) &&
                              suitsContraction(consumer, linearize(at, shape)));
}

void Fuser::replace(MapOp producer, Operation *place, ArrayRef<Site> sites) {
  getContents(getNest(place)).absorb(getContents(producer));
  ImplicitLocOpBuilder builder(producer.getLoc(), place);
  Block &body = producer.getBlock();
  IRMapping mapping;
  for (auto [loop, index] : llvm::zip(body.getArguments(), sites[0].indices))
    if (!loop.use_empty())
      mapping.map(loop, emitIndex(builder, index));
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);

  Value element = mapping.lookupOrDefault(body.back().getOperand(0));
  for (Site site : sites) {
    site.load.replaceAllUsesWith(element);
    site.load->erase();
  }
}

void Fuser::fuse(MapOp producer) {
  SmallVector<Site, 2> sites;
  bool onlyLoads = findSites(producer, producer, sites);

  if (llvm::any_of(sites, [&](const Site &site) {
        return overwrites.delaysARead(producer, getNest(site.load)) ||
               overwrites.delaysACheck(producer, getNest(site.load));
      }))
    return;

  if (isFree(producer)) {
    for (const Site &site : sites)
      replace(producer, site.load, site);
  } else if (!sites.empty() || getContents(producer).checks) {
    Operation *place = onlyLoads ? findPlace(sites) : nullptr;
    if (!place || !canFuse(producer, place, sites[0].indices))
      return;
    replace(producer, place, sites);
  }
  if (!onlyLoads)
    return;

  // Its loads must not count as sites of the maps before it.
  SmallVector<Operation *> dead{producer};
  while (!dead.empty()) {
    Operation *op = dead.pop_back_val();
    llvm::append_range(dead, op->getUsers());
    op->dropAllReferences();
    retired.push_back(op);
  }
}

namespace {
struct Fuse : firn::impl::FuseBase<Fuse> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    {
      Fuser fuser(body);
      SmallVector<MapOp> maps = getOpsOutsideBodies<MapOp>(getOperation());
      for (MapOp producer : llvm::reverse(maps))
        fuser.fuse(producer);
    }
    eraseDeadCode(body);
  }
};
} // namespace
