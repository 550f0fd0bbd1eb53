// Builds an `scf.if`, and finds what its two sides agree on.

#include "passes/lower/control/Regions.h"
#include "passes/lower/control/Signature.h"
#include "passes/lower/objects/Objects.h"

using namespace mlir;
using namespace firn;

namespace {
struct Side {
  Block *block;
  /// False if it is certain to fail.
  bool returns = false;
  /// The results, and later the states too.
  Tensors values, parts;
  Objects::States states;
};
} // namespace

static Signature joinParts(ArrayRef<Tensor> left, ArrayRef<Tensor> right) {
  Signature signature;
  Groups<std::pair<Index, Index>> groups;
  for (auto [a, b] : llvm::zip_equal(left, right)) {
    Form &form = signature.forms.emplace_back();
    form.type = a.getType();
    if (a.getValue() == b.getValue()) {
      form.shared = a;
      continue;
    }
    bool isSpread = isScalarLike(a) && a.getShape() == b.getShape();
    if (isSpread)
      form.spread = a.getShape();
    for (auto [x, y] :
         llvm::zip(getNumbers(a, isSpread), getNumbers(b, isSpread)))
      if (x == y)
        form.numbers.push_back({x});
      else
        form.numbers.push_back({{}, isSpread ? 0 : groups.get({*x, *y})});
  }
  return signature;
}

/// Those from before the branch, and those whose handles leave it.
static SetVector<Value> findLastingResources(const Objects::States &before,
                                             ArrayRef<Side> sides) {
  SetVector<Value> resources(llvm::from_range, llvm::make_first_range(before));
  for (const Side &side : sides)
    for (const Tensor &value : side.values)
      if (const auto *resource = Objects::get().find<Resource>(value)) {
        resources.insert(value.getValue());
        for (const auto &[source, gradient] : resource->gradients)
          resources.insert(gradient.getValue());
      }
  return resources;
}

Tensors firn::branch(const Scalar &condition, function_ref<Tensors()> then,
                     function_ref<Tensors()> otherwise) {
  TensorBuilder &builder = TensorBuilder::get();
  if (builder.failed())
    return {};
  if (std::optional<int64_t> known = condition.getInteger())
    return *known ? then() : otherwise();

  // The types of the results are known only once both sides are there.
  auto draft = scf::IfOp::create(builder, TypeRange(), condition.getValue(),
                                 /*addThenBlock=*/true, /*addElseBlock=*/true);
  Objects::States &states = Objects::get().states;
  const Objects::States before = states;
  Side sides[] = {{draft.thenBlock()}, {draft.elseBlock()}};
  auto &[left, right] = sides;
  for (Side &side : sides) {
    side.returns = builder.enter(*side.block, [&] {
      side.values = &side == &left ? then() : otherwise();
    });
    side.states = std::exchange(states, before);
    if (!side.returns) {
      side.values.clear();
      side.states.clear();
    }
  }

  size_t count = std::max(left.values.size(), right.values.size());
  SetVector<Value> resources = findLastingResources(before, sides);
  Tensor absent = makeAbsent();
  for (Side &side : sides) {
    side.values.resize(count, absent);
    for (Value resource : resources)
      side.values.push_back(
          side.states.insert({resource, absent}).first->second);
  }
  // The second step may widen the right side beyond what the left one needed.
  for (auto [side, other] :
       {std::pair(&left, &right), {&right, &left}, {&left, &right}})
    builder.enter(*side->block, [&] {
      for (auto [value, like] : llvm::zip(side->values, other->values))
        value = widen(value, like);
    });
  if (builder.failed())
    return {};

  for (Side &side : sides)
    for (const Tensor &value : side.values)
      side.parts.append(getParts(value));
  Signature signature = joinParts(left.parts, right.parts);
  for (Side &side : sides)
    builder.enter(*side.block, [&] {
      scf::YieldOp::create(builder, signature.send(side.parts));
    });
  auto op = scf::IfOp::create(builder, signature.getTypes(),
                              condition.getValue(), /*addThenBlock=*/false,
                              /*addElseBlock=*/false);
  op.getThenRegion().takeBody(draft.getThenRegion());
  op.getElseRegion().takeBody(draft.getElseRegion());
  builder.discard(draft);
  if (!left.returns && !right.returns) {
    builder.failAfter(op);
    return {};
  }

  Tensors parts = signature.receive(op.getResults()), results;
  ArrayRef<Tensor> rest = parts;
  for (auto [a, b] : llvm::zip(left.values, right.values)) {
    Tensor joined = withParts(a, rest);
    results.push_back(a.getValue() == b.getValue() ? a : joined);
  }
  for (auto [resource, state] :
       llvm::zip(resources, ArrayRef(results).drop_front(count)))
    states[resource] = state;
  results.truncate(count);
  return results;
}
