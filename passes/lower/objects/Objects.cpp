// Takes objects apart, and brings two of them to one layout.

#include "passes/lower/objects/Objects.h"

#include "dialects/tf/TFDialect.h"
#include "passes/lower/Strings.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/control/Signature.h"
#include "passes/lower/objects/SharedResource.h"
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

const Object *Objects::findAny(const Tensor &handle) const {
  auto found = objects.find(handle.getValue().getAsOpaquePointer());
  return found == objects.end() ? nullptr : &found->second;
}

bool firn::isHandleType(DType type) {
  return isa<tf::ResourceType, tf::VariantType>(type);
}

Tensor firn::makeHandle(Object object) {
  MLIRContext *context = TensorBuilder::get().getContext();
  DType type = std::holds_alternative<Resource>(object) ||
                       std::holds_alternative<SharedResource *>(object) ||
                       std::holds_alternative<FedIterator>(object)
                   ? DType(tf::ResourceType::get(context))
                   : tf::VariantType::get(context);
  return current->add(std::move(object), type);
}

Tensor firn::makeAbsent() { return makeHandle(Absent()); }

List firn::getList(const Tensor &handle) {
  if (const List *list = find<List>(handle))
    return *list;
  refuse(find<NestedList>(handle)
             ? "a list of lists or optionals can only be pushed to and popped"
             : "needs a list, and got another kind of value");
  return List(dtype::float32(), 0);
}

Optional firn::getOptional(const Tensor &handle) {
  if (const Optional *optional = find<Optional>(handle))
    return *optional;
  refuse("needs an optional, and got another kind of value");
  return {};
}

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

/// Lists and optionals, as opposed to the objects that have no parts.
template <typename Kind>
concept Composite = requires(Kind kind) { kind.widen(kind); };

/// Visits the tensors and handles that `object` holds directly.
static void forEachPart(Object &object, function_ref<void(Tensor &)> visit) {
  std::visit(llvm::makeVisitor([&](Composite auto &x) { x.forEachPart(visit); },
                               [](auto &) {}),
             object);
}

Tensors firn::getParts(const Tensor &x) {
  if (!current->findAny(x))
    return {x};
  Tensors parts;
  Object object = *current->findAny(x);
  forEachPart(object, [&](Tensor &part) { parts.append(getParts(part)); });
  return parts;
}

Tensor firn::withParts(const Tensor &x, ArrayRef<Tensor> &parts) {
  if (!current->findAny(x))
    return parts.consume_front();
  if (find<Resource>(x) || findSharedResource(x) || find<Absent>(x))
    return x;
  Object object = *current->findAny(x);
  forEachPart(object, [&](Tensor &part) { part = withParts(part, parts); });
  return makeHandle(object);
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
  if (isString(x.getType()))
    return uninitialized(x.getShape(), x.getType());
  return fromElements(x.getShape(), x.getType(),
                      SmallVector<Scalar>(Indices(numbers)));
}

static Tensor widenObject(const Tensor &x, Object object, const Object &other) {
  auto widenAlike = [&]<Composite Kind>(Kind &own, const Kind &like) {
    return own.widen(like) ? makeHandle(own) : x;
  };
  auto refuseUnlike = [&](auto &, const auto &) {
    refuse("what a handle refers to differs from one path to another, but "
           "must be known at compile time");
    return x;
  };
  return std::visit(llvm::makeVisitor(widenAlike, refuseUnlike), object, other);
}

bool firn::widenEach(MutableArrayRef<Tensor> values, ArrayRef<Tensor> others) {
  bool changed = false;
  for (auto [value, other] : llvm::zip(values, others)) {
    Value old = std::exchange(value, widen(value, other)).getValue();
    changed |= old != value.getValue();
  }
  return changed;
}

Tensor firn::widen(const Tensor &x, const Tensor &other) {
  if (x.getValue() == other.getValue() || find<Absent>(other))
    return x;
  if (SharedResource *resource = findSharedResource(x);
      resource && resource == findSharedResource(other))
    return x;
  if (find<Absent>(x)) {
    Tensors parts = llvm::map_to_vector<1>(getParts(other), makeStandIn);
    ArrayRef<Tensor> rest = parts;
    return withParts(other, rest);
  }
  if (current->findAny(x) && current->findAny(other))
    return widenObject(x, *current->findAny(x), *current->findAny(other));
  if (x.getType() != other.getType())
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
  for (auto &[kind, content] : optional.contents)
    for (Tensor &value : content.values)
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
  Optional sum = getOptional(widen(a, b)), other = getOptional(widen(b, a));
  for (auto &[kind, content] : sum.contents) {
    const Optional::Content &term = other.contents[kind];
    if (TensorBuilder::get().failed())
      break;
    require(equal(content.isPresent(), term.isPresent()),
            "cannot add optionals that hold different kinds of values");
    Tensors values = content.values;
    auto add = [&] {
      Tensors sums;
      for (auto [x, y] : llvm::zip(values, term.values))
        sums.push_back(isHandleType(x.getType()) ? addObjects(x, y)
                                                 : pairwise(std::plus(), x, y));
      return sums;
    };
    content.values = branch(content.isPresent(), add, [&] { return values; });
  }
  return makeHandle(sum);
}
