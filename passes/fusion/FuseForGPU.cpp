// What a GPU adds to fusion: a row's statistics all join the row, a body may be
// copied to several places, and padding becomes the guard of a product.

#include "dialects/firn/StateOps.h"
#include "passes/fusion/Fuser.h"
#include "passes/fusion/Recomputation.h"
#include "passes/fusion/Splitting.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace firn;
using namespace firn::fusion;

static constexpr size_t maxCopies = 12;

/// A team of a GPU's threads takes a row, so all the reductions of a nest run
/// in the same loops.
bool Fuser::canReduceAt(Operation *place, Indices at) {
  LoopsOp consumer = getNest(place);
  const Contents &body = getContents(consumer);
  if (place->getParentOp() != consumer || body.contracts)
    return false;
  SmallVector<const Atom *> loops = getEnclosingLoops(place, at);
  if (auto rows = rowLoops.find(consumer); rows != rowLoops.end())
    return loops == rows->second;
  return product(getExtents(loops)) == product(indices.getExtents(consumer)) ||
         (round == FusionRound::Recomputing && !body.reduces &&
          !isOrdered(consumer));
}

/// Whether the producer reads a statistic of its rows, which could join it
/// where it is and could not follow it to `place`.
bool Fuser::strandsAStatistic(MapOp producer, Operation *place, Indices at) {
  Operation *top = getNest(place).getBlock().findAncestorOpInBlock(*place);
  for (LoadOp load : producer.getBlock().getOps<LoadOp>()) {
    auto source = skipReshapes(load.getSource()).getDefiningOp<MapOp>();
    if (!source || constants.contains(source) || !getContents(source).reduces ||
        getContents(source).contracts)
      continue;
    SmallVector<const Atom *> own =
        getEnclosingLoops(load, indices.getOffset(load));
    Index rows = product(getExtents(own));
    if (rows == 1 || rows == product(indices.getShape(producer)) ||
        rows != product(indices.getShape(source)))
      continue;
    Shape row;
    for (auto [loop, index] : llvm::zip(indices.getLoops(producer), at))
      if (llvm::is_contained(own, loop))
        row.push_back(index);
    bool staysInside = llvm::any_of(row, [&](const Index &index) {
      return index.anyAtom([&](const Atom &atom) {
        return atom.value &&
               top->isAncestor(
                   Value(atom.value).getParentBlock()->getParentOp());
      });
    });
    if (staysInside || isa<scf::IfOp>(top) || !canReduceAt(top, row) ||
        !(rows - product(getExtents(getEnclosingLoops(top, row))))
             .isNonNegative())
      return true;
  }
  return false;
}

/// One copy serves the sites of a nest that read the same element.
std::vector<Copy> Fuser::findCopies(ArrayRef<Site> sites) {
  std::vector<Copy> copies;
  for (const Site &site : sites) {
    auto shared = llvm::find_if(copies, [&](Copy &copy) {
      copy.sites.push_back(site);
      Operation *place = findPlace(copy.sites);
      if (place)
        copy.place = place;
      else
        copy.sites.pop_back();
      return place;
    });
    if (shared == copies.end())
      copies.push_back({findPlace(site), {site}});
    if (copies.size() > maxCopies)
      return {};
  }
  return copies;
}

bool Fuser::shouldRecompute(MapOp producer, ArrayRef<Copy> copies) {
  const Contents &body = getContents(producer);
  if (copies.empty() || body.checks || body.contracts ||
      constants.contains(producer))
    return false;
  llvm::MapVector<Operation *, Recomputation> consumers;
  for (const Copy &copy : copies) {
    LoopsOp nest = getNest(copy.place);
    Indices at = copy.sites[0].indices;
    Recomputation &consumer =
        consumers.try_emplace(nest, Recomputation{nest}).first->second;
    // Tensor cores take plain loads, and an optimiser's assignments are merged
    // only while they are straight-line code.
    if (isInContraction(copy.place) || isOrdered(nest) ||
        (llvm::any_of(nest->getUsers(), llvm::IsaPred<AssignOp>) &&
         holds<ReduceOp, scf::IfOp>(producer)) ||
        !fits(producer, nest, ++consumer.copies) ||
        llvm::any_of(at, dividesALoopUnevenly) ||
        strandsAStatistic(producer, copy.place, at) ||
        (body.reduces &&
         (consumer.copies > 1 || !canFuse(producer, copy.place, at))))
      return false;
    // Without a team to share it, each thread does what belongs to its row.
    bool isShared = body.reduces || rowLoops.contains(nest) ||
                    copy.place->getParentOp() != nest;
    consumer.points +=
        guessPoints(isShared ? getExtents(getEnclosingLoops(copy.place, at))
                             : indices.getExtents(nest));
  }
  return isWorthRecomputing(
      producer, llvm::to_vector(llvm::make_second_range(consumers)), indices);
}

/// The product of `load` and a constant that is a contraction's term, if any.
static arith::MulFOp getTerm(LoadOp load, const DenseSet<Value> &constants) {
  auto sum = dyn_cast<ReduceOp>(load->getParentOp());
  if (!sum || !sum.getContraction() || !load->hasOneUse())
    return nullptr;
  auto term =
      sum.getBlock().back().getOperand(0).getDefiningOp<arith::MulFOp>();
  if (term != *load->user_begin())
    return nullptr;
  auto weight = term.getOperand(term.getLhs() == load).getDefiningOp<LoadOp>();
  return weight && constants.contains(weight.getSource()) ? term : nullptr;
}

/// Whether the producer puts whole rows of zeros around a tensor, and is only
/// multiplied by weights.
bool Fuser::padsOnlyFactors(MapOp producer, ArrayRef<Site> sites) {
  const Contents &body = getContents(producer);
  Block &block = producer.getBlock();
  auto branch = block.back().getOperand(0).getDefiningOp<scf::IfOp>();
  if (!branch || branch->getBlock() != &block || branch.getNumResults() != 1 ||
      body.loads != 1 || body.checks || body.reduces ||
      constants.contains(producer) || block.getNumArguments() == 0 ||
      !matchPattern(branch.elseYield().getOperand(0), m_PosZeroFloat()))
    return false;
  auto load = branch.thenYield().getOperand(0).getDefiningOp<LoadOp>();
  const Atom *last = indices.getLoops(producer).back();
  auto cutsRows = [&](arith::CmpIOp compare) {
    return !compare.getLhs().getType().isIndex() ||
           llvm::any_of(indices.get(compare.getOperands()),
                        [&](const Index &x) { return x.dependsOn(*last); });
  };
  return load && load->getParentOp() == branch && walksInOrder(load, indices) &&
         llvm::none_of(block.getOps<arith::CmpIOp>(), cutsRows) &&
         llvm::all_of(sites, [&](const Site &site) {
           return getTerm(site.load, constants) &&
                  fits(producer, getNest(site.load), 1);
         });
}

/// Skips the terms that lie in the padding, as a convolution does its own.
void Fuser::guardProduct(MapOp producer, const Site &site) {
  arith::MulFOp term = getTerm(site.load, constants);
  OpOperand &factor = term->getOpOperand(term.getRhs() == LoadOp(site.load));
  replace(producer, term, site);
  auto branch = factor.get().getDefiningOp<scf::IfOp>();
  scf::YieldOp inside = branch.thenYield();
  term.replaceAllUsesWith(branch.getResult(0));
  term->moveBefore(inside);
  factor.set(inside.getOperand(0));
  inside.setOperand(0, term);
}
