// Takes objects apart, and brings two of them to one layout.

#include "passes/lower/objects/Objects.h"

#include "dialects/tf/TFDialect.h"
#include "passes/lower/control/Signature.h"
#include "passes/lower/rules/SameShape.h"

using namespace mlir;
using namespace firn;

static thread_local Objects *current;

Objects::Objects() : outer(std::exchange(current, this)) {}
Objects::~Objects() { current = outer; }
Objects &Objects::get() { return *current; }

template <typename Kind> static const Kind *find(const Tensor &handle) {
  return current->find<Kind>(handle);
}

Tensor Objects::add(Object object, DType type) {
  Tensor handle = uninitialized({}, type);
  objects.emplace(handle.getValue().getAsOpaquePointer(), std::move(object));
  return handle;
}

bool firn::isHandleType(DType type) {
  return isa<tf::ResourceType, tf::VariantType>(type);
}

Tensor firn::makeHandle(Object object) {
  MLIRContext *context = TensorBuilder::get().getContext();
  DType type = std::holds_alternative<Resource>(object)
                   ? DType(tf::ResourceType::get(context))
                   : tf::VariantType::get(context);
  return current->add(std::move(object), type);
}

Tensor firn::makeAbsent() { return makeHandle(Absent()); }

List firn::getList(const Tensor &handle) {
  if (const List *list = find<List>(handle))
    return *list;
  refuse("needs a list, and got another kind of value");
  return List(dtype::float32(), 0);
}

Optional firn::getOptional(const Tensor &handle) {
  if (const Optional *optional = find<Optional>(handle))
    return *optional;
  refuse("needs an optional, and got another kind of value");
  return {fromScalar(Scalar(false).as(dtype::boolean())), {}};
}

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

Tensors firn::getParts(const Tensor &x) {
  Tensors parts;
  if (const List *list = find<List>(x)) {
    List(*list).forEachPart([&](Tensor &part) { parts.push_back(part); });
  } else if (const Optional *optional = find<Optional>(x)) {
    parts.push_back(optional->isPresent);
    for (const Tensor &value : optional->values)
      parts.append(getParts(value));
  } else if (!find<Resource>(x) && !find<Absent>(x)) {
    parts.push_back(x);
  }
  return parts;
}

Tensor firn::withParts(const Tensor &x, ArrayRef<Tensor> &parts) {
  if (find<List>(x)) {
    List list = getList(x);
    list.forEachPart([&](Tensor &part) { part = parts.consume_front(); });
    return makeHandle(list);
  }
  if (find<Optional>(x)) {
    Optional optional = getOptional(x);
    optional.isPresent = parts.consume_front();
    for (Tensor &value : optional.values)
      value = withParts(value, parts);
    return makeHandle(optional);
  }
  return find<Resource>(x) || find<Absent>(x) ? x : parts.consume_front();
}

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

/// Has any content, but keeps what is known of `x` as far as that is visible.
static Tensor makeStandIn(const Tensor &x) {
  TensorBuilder &builder = TensorBuilder::get();
  if (builder.isVisible(x.getValue().getParentBlock()))
    return x;
  bool isSpread = isScalarLike(x);
  Shape numbers;
  for (const std::optional<Index> &number : getNumbers(x, isSpread))
    numbers.push_back(number && builder.isVisible(*number) ? *number : 0);
  if (!isSpread)
    return uninitialized(numbers, x.getType());
  return fromElements(x.getShape(), x.getType(),
                      SmallVector<Scalar>(Indices(numbers)));
}

static Tensor widenOptional(const Tensor &x, const Optional &other) {
  Optional optional = getOptional(x);
  if (other.values.empty())
    return x;
  if (optional.values.empty())
    optional.values.assign(other.values.size(), makeAbsent());
  if (optional.values.size() != other.values.size())
    refuse("an optional holds " + Twine(optional.values.size()) +
           " values on one path, and " + Twine(other.values.size()) +
           " on another");
  bool changed = false;
  for (auto [value, like] : llvm::zip(optional.values, other.values)) {
    Value old = std::exchange(value, widen(value, like)).getValue();
    changed |= old != value.getValue();
  }
  return changed ? makeHandle(optional) : x;
}

Tensor firn::widen(const Tensor &x, const Tensor &other) {
  if (x.getValue() == other.getValue() || find<Absent>(other))
    return x;
  if (find<Absent>(x)) {
    Tensors parts = llvm::map_to_vector<1>(getParts(other), makeStandIn);
    ArrayRef<Tensor> rest = parts;
    return withParts(other, rest);
  }
  if (const Optional *optional = find<Optional>(other))
    return widenOptional(x, *optional);
  if (const List *like = find<List>(other)) {
    List list = getList(x);
    return list.widen(*like) ? makeHandle(list) : x;
  }
  if (find<Resource>(other))
    refuse("which TensorArray or stack a handle refers to must be known at "
           "compile time");
  else if (x.getType() != other.getType())
    refuse("a value has different dtypes on different paths");
  else if (x.getRank() != other.getRank())
    refuse("a value has the shape " + describe(x.getShape()) +
               " on one path and " + describe(other.getShape()) +
               " on another, but its rank must be known at compile time",
           "reshape it to one rank on both");
  return x;
}

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

Tensor firn::makeZeroObject(const Tensor &handle) {
  if (!find<Optional>(handle))
    return makeHandle(getList(handle).getZeros());
  Optional optional = getOptional(handle);
  for (Tensor &value : optional.values)
    value = isHandleType(value.getType())
                ? makeZeroObject(value)
                : splat(value.getShape(), Scalar(0).as(value.getType()));
  return makeHandle(optional);
}

Tensor firn::addObjects(const Tensor &a, const Tensor &b) {
  if (!find<Optional>(a)) {
    List sum = getList(a);
    sum.add(getList(b));
    return makeHandle(sum);
  }
  Optional sum = getOptional(a), other = getOptional(b);
  require(equal(sum.isPresent(), other.isPresent()),
          "cannot add an optional that has a value to one that has none");
  if (sum.values.size() != other.values.size())
    refuse("cannot add optionals with different numbers of values");
  for (auto [value, term] : llvm::zip(sum.values, other.values))
    value = isHandleType(value.getType()) ? addObjects(value, term)
                                          : pairwise(std::plus(), value, term);
  return makeHandle(sum);
}
