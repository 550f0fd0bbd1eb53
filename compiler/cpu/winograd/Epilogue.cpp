// Copies the user's body for each point of a tile, with its windows unrolled.

#include "compiler/cpu/winograd/Epilogue.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// The body is copied for each output of a tile.
static constexpr int64_t maxOps = 64;

/// Returns whether loads are the only uses.
static bool findLoads(Value tensor, SmallVectorImpl<LoadOp> &loads) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      return findLoads(reshape, loads);
    return bool(loads.emplace_back(dyn_cast<LoadOp>(user)));
  });
}

Epilogue::Epilogue(ConvOp conv, ArrayRef<int64_t> tile) : conv(conv) {
  SmallVector<LoadOp> loads;
  LoopsOp user =
      findLoads(conv, loads) && !loads.empty() ? getNest(loads[0]) : nullptr;
  if (user && match(user, loads, tile))
    nest = user;
  else
    steps.assign(tile.size(), 1);
}

bool Epilogue::match(LoopsOp user, ArrayRef<LoadOp> uses,
                     ArrayRef<int64_t> tile) {
  auto update = dyn_cast<UpdateOp>(*user);
  int64_t ops = 0, window = 1;
  bool isPlain = user->getBlock() == conv->getBlock() &&
                 !(update && !update.getOrdered().empty());
  user->getRegion(0).walk([&](Operation *op) {
    ops += !isIndexArithmetic(op);
    isPlain &= !isa<CheckOp, CurrentOp>(op);
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      std::optional<int64_t> terms =
          product(indices.getExtents(reduce)).getConstant();
      isPlain &=
          terms > 0 && terms <= maxOps && isa<LoopsOp>(op->getParentOp());
      window =
          std::min(window * std::min(terms.value_or(1), maxOps), maxOps + 1);
    }
  });
  if (!isPlain || ops > maxOps)
    return false;

  Shape shape = indices.getShape(conv->getResult(0));
  SmallVector<const Atom *> loops = indices.getLoops(user);
  Index::Substitution single;
  llvm::erase_if(loops, [&](const Atom *loop) {
    return loop->getExtent() == 1 && single.try_emplace(loop, 0).second;
  });
  if (std::ssize(loops) != std::ssize(shape) - llvm::count(shape, 1))
    return false;
  const Atom **next = loops.begin();
  for (const Index &size : shape)
    walkers.push_back(size == 1 ? Value() : (*next++)->value);

  for (LoadOp load : uses) {
    if (getNest(load) != user || load->getParentOfType<scf::IfOp>())
      return false;
    Shape place =
        delinearize(indices.getOffset(load).substitute(single), shape);
    for (auto [axis, walker] : llvm::enumerate(walkers)) {
      Index loop = walker ? indices.get(walker) : 0;
      int64_t step = !walker ? 1
                             : place[axis]
                                   .getStride(*loop.getAtom())
                                   .value_or(0)
                                   .getConstant()
                                   .value_or(0);
      if (steps.size() == axis)
        steps.push_back(step);
      place[axis] = place[axis] - loop * step;
      Bounds within = place[axis].getBounds();
      if (step < 1 || step != steps[axis] || tile[axis] % step ||
          within.min < 0 || within.max >= step ||
          place[axis].anyAtom([&](const Atom &atom) {
            return atom.isLeaf() && (atom.kind != Atom::Loop ||
                                     llvm::is_contained(loops, &atom));
          }))
        return false;
    }
    places[load] = place;
  }
  // Any reduction but the pool's own would be unrolled for nothing.
  return window <= llvm::product_of(steps) &&
         (!walkers.back() ||
          indices.get(walkers.back()).getAtom()->getExtent() == shape.back());
}

Shape Epilogue::getExtents() const {
  if (!nest)
    return Tensor(conv->getResult(0)).getShape();
  return llvm::map_to_vector<4>(walkers, [](Value loop) {
    return loop ? TensorBuilder::get().indices.get(loop).getAtom()->getExtent()
                : 1;
  });
}

Tensor Epilogue::makeDestination() const {
  if (isa<UpdateOp>(getRoot()))
    return Tensor(nest->getOperand(0));
  Tensor result(getRoot()->getResult(0));
  return uninitialized(result.getShape(), result.getType());
}

/// Returns what the block yields, if anything.
Value Epilogue::copy(Block &block, IRMapping &mapping,
                     Index::Substitution &loops, Element output) const {
  TensorBuilder &builder = TensorBuilder::get();
  for (Operation &op : block) {
    if (isa<YieldOp>(op))
      return mapping.lookupOrDefault(op.getOperand(0));
    if (auto place = places.find(&op); place != places.end()) {
      Shape within = llvm::map_to_vector<4>(
          place->second, [&](const Index &i) { return i.substitute(loops); });
      mapping.map(op.getResult(0), output(within).getValue());
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      Shape extents = indices.getExtents(reduce);
      Value total;
      for (int64_t number : llvm::seq(product(extents).getConstantTerm())) {
        for (auto [loop, index] : llvm::zip(indices.getLoops(reduce),
                                            delinearize(number, extents))) {
          loops[loop] = index;
          mapping.map(loop->value, builder.emit(index));
        }
        Value term = copy(reduce.getBlock(), mapping, loops, output);
        total = total ? arith::getReductionOp(reduce.getKind(), builder,
                                              op.getLoc(), total, term)
                      : term;
      }
      mapping.map(reduce.getResult(), total);
    } else {
      builder.clone(op, mapping);
    }
  }
  return nullptr;
}

void Epilogue::apply(Indices point, Element output, Destination &out) const {
  if (!nest)
    return out.store(point, output(Shape(point.size())));
  Block &body = cast<LoopsOp>(nest).getBlock();
  Shape at(body.getNumArguments());
  for (auto [walker, index] : llvm::zip(walkers, point))
    if (walker)
      at[cast<BlockArgument>(walker).getArgNumber()] = index;
  IRMapping mapping;
  for (auto [loop, index] : llvm::zip(body.getArguments(), at))
    mapping.map(loop, TensorBuilder::get().emit(index));
  Index::Substitution loops;
  if (Value element = copy(body, mapping, loops, output))
    out.store(at,
              Scalar(element, cast<MapOp>(nest).getType().getElementType()));
}
