// The types of datasets' elements.

#include "passes/lower/objects/Dataset.h"

#include "dialects/tf/DType.h"
#include "passes/lower/objects/Objects.h"

using namespace firn;

Component Component::of(const Tensor &x) {
  if (Objects::get().find<Dataset>(x))
    return {Nested, x.getType(), {}, getDataset(x).type};
  const auto *boxes = Objects::get().find<Boxes>(x);
  if (isHandleType(unbox(x).getType()))
    refuse("an element of a dataset cannot hold a list, an optional or a "
           "resource");
  Component component{Plain, x.getType(), {}, {}};
  if (boxes)
    component = {Boxed, x.getType(), {}, boxes->contents};
  for (const Index &size : (boxes ? boxes->strings : x).getShape())
    component.shape.push_back(size.getConstant().value_or(-1));
  return component;
}

ElementType firn::getElementType(llvm::ArrayRef<Tensor> values) {
  ElementType type;
  llvm::transform(values, std::back_inserter(type), Component::of);
  return type;
}

static std::string describeRanks(const ElementType &type) {
  auto describe = [](const Component &component) {
    return tf::getDTypeName(component.type) + " of rank " +
           std::to_string(component.shape.size());
  };
  return "(" + llvm::join(llvm::map_to_vector(type, describe), ", ") + ")";
}

bool firn::widen(ElementType &type, const ElementType &other) {
  auto isAlike = [](const Component &a, const Component &b) {
    return a.kind == b.kind && a.type == b.type &&
           a.shape.size() == b.shape.size();
  };
  if (!llvm::all_of_zip(type, other, isAlike)) {
    refuse("elements may be " + describeRanks(type) + " or " +
           describeRanks(other) +
           ", but their dtypes and ranks must be known at compile time");
    return false;
  }
  ElementType old = type;
  for (auto [component, like] : llvm::zip(type, other)) {
    widen(component.elements, like.elements);
    for (auto [size, otherSize] : llvm::zip(component.shape, like.shape))
      size = size == otherSize ? size : -1;
  }
  return type != old;
}

bool Dataset::widen(const Dataset &other) {
  if (stacked != other.stacked)
    refuse("the number of datasets in a vector must be known at compile time");
  depth = std::min(depth, other.depth);
  return firn::widen(type, other.type);
}

Dataset firn::getDataset(const Tensor &handle) {
  const auto *dataset = Objects::get().find<Dataset>(handle);
  if (dataset && !dataset->stacked)
    return *dataset;
  refuse(dataset ? "only from_tensor_slices can take a vector of datasets"
                 : "needs a dataset, and got another kind of value");
  return {uninitialized({}, dtype::int64()), {}, nullptr};
}

bool Boxes::widen(const Boxes &other) {
  // A list does not know its contents until it is written.
  bool hasChanged = contents.empty() && !other.contents.empty();
  if (hasChanged)
    contents = other.contents;
  else if (!other.contents.empty())
    hasChanged = firn::widen(contents, other.contents);
  return widenEach(strings, other.strings) || hasChanged;
}

Tensor firn::unbox(const Tensor &x) {
  const auto *boxes = Objects::get().find<Boxes>(x);
  return boxes ? boxes->strings : x;
}
