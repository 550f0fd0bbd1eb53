// A list's layouts, and the changes to its length.

#include "passes/lower/objects/List.h"

#include "passes/lower/Strings.h"

#include "dialects/firn/builder/Layout.h"
#include "dialects/tf/DType.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/control/Signature.h"
#include "passes/lower/objects/Objects.h"

using namespace mlir;
using namespace firn;

static TensorBuilder &builder() { return TensorBuilder::get(); }

PartialShape firn::getPartialShape(Node &node, StringRef attribute) {
  if (auto sizes = dyn_cast_if_present<DenseI64ArrayAttr>(
          node.attr<Attribute>(attribute, {})))
    return Shape(sizes.asArrayRef());
  return std::nullopt;
}

PartialShape firn::getPartialShape(const Tensor &sizes) {
  if (sizes.getRank() != 0)
    return getIndices(sizes, "the shape of the elements");
  require(equal(sizes(), -1), "a shape that is a scalar must be -1, not {}",
          toIndex(sizes()));
  return std::nullopt;
}

bool firn::isFullyKnown(const PartialShape &shape) {
  return shape && llvm::all_of(*shape, std::mem_fn(&Index::isNonNegative));
}

static Tensor makeFlags(const Index &length, bool value) {
  return splat(length, Scalar(int(value)).as(dtype::integer(8)));
}

List::List(DType type, const Index &length, const PartialShape &shape)
    : type(type), count(fromSize(length)) {
  if (!type.isIntOrFloat() && !isComplex(type) && !isString(type)) {
    refuse("elements of the dtype " + tf::getDTypeName(type) +
           " are not supported");
    this->type = dtype::float32();
  }
  if (shape)
    declared = fromIndices(*shape, dtype::int64());
  if (isFullyKnown(shape) && length != 0)
    allocate(*shape);
  else if (length != 0)
    written = makeFlags(getCount(), false);
}

List List::ofRows(const Tensor &x, const PartialShape &declared) {
  List list(x.getType(), x.getSize(0), declared);
  list.write(Positions::upTo(x.getSize(0)), x);
  return list;
}

Index List::getCount() const { return max(toIndex(count()), Index(0)); }

std::optional<int64_t> List::getRank() const {
  if (!isWritten())
    return std::nullopt;
  return isRagged() ? common.getCount().getConstant() : elements.getRank() - 1;
}

PartialShape List::getDeclaredShape() const {
  return declared.getValue() ? getPartialShape(declared) : std::nullopt;
}

/// What is known here of a vector of sizes, with -1 for the rest.
static Shape getKnownSizes(const Tensor &sizes) {
  return llvm::map_to_vector<4>(
      getNumbers(sizes, /*isSpread=*/true), [](std::optional<Index> size) {
        return size && builder().isVisible(*size) && size->isNonNegative()
                   ? *size
                   : -1;
      });
}

/// `sizes`, with -1 wherever `others` may differ from it.
static Tensor keepEqual(Shape sizes, Indices others) {
  for (auto [size, other] : llvm::zip(sizes, others))
    if (size != other)
      size = -1;
  return fromIndices(sizes, dtype::int64());
}

Shape List::getCommonShape() const {
  return isRagged() ? getKnownSizes(common) : removeAt(elements.getShape(), 0);
}

void List::forEachPart(function_ref<void(Tensor &)> visit) {
  content = Anything;
  for (Tensor *part :
       {&count, &declared, &elements, &table, &used, &common, &pushed, &latest,
        &latestPosition, &written, &marks, &limit})
    if (part->getValue())
      visit(*part);
}

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

void List::allocate(Indices shape) {
  elements = splat(checkShape(join({getCount(), shape})), Scalar(0).as(type));
}

void List::makeRagged() {
  Index length = getCount();
  Shape shape = getCommonShape();
  Index size = product(shape);
  table = map({length, Sizes + shape.size()}, [&](Indices at) {
    Scalar entry = Scalar(1).as(dtype::int64());
    for (auto [column, value] :
         llvm::enumerate(join({{at[0] * size, size}, shape})))
      entry = select(equal(at[1], Offset + column), value, entry);
    return entry;
  });
  used = fromSize(length * size);
  common = fromIndices(shape, dtype::int64());
  elements = reshape(elements, elements.getCount());
}

static bool checkRanks(Indices a, Indices b) {
  if (a.size() != b.size())
    refuse("a list has elements of the shapes " + describe(a) + " and " +
           describe(b) + ", but their rank must be known at compile time");
  return !builder().failed();
}

void List::admit(Indices shape) {
  if (!isWritten() && getCount() == 0)
    elements = uninitialized(join({Index(0), shape}), type);
  else if (!isWritten())
    allocate(shape);
  Shape known = getCommonShape();
  if (!checkRanks(known, shape) || llvm::equal(known, shape))
    return;
  if (!isRagged())
    makeRagged();
  common = keepEqual(known, shape);
}

bool List::widen(const List &other) {
  if (type != other.type)
    refuse("a list has different dtypes on different paths");
  bool changed = false;
  auto dropUnlessAlike = [&](Tensor &part, const Tensor &like) {
    if (part.getValue() &&
        (!like.getValue() || part.getShape() != like.getShape())) {
      part = {};
      changed = true;
    }
  };
  dropUnlessAlike(declared, other.declared);
  if (!limit.getValue() && other.limit.getValue()) {
    limit = fromSize(-1);
    changed = true;
  }
  if (!written.getValue() && other.written.getValue()) {
    written = makeFlags(getCount(), true);
    changed = true;
  }
  if (!other.isWritten() || builder().failed())
    return changed;
  if (other.latest.getValue() && !latest.getValue()) {
    latest = firn::widen(makeAbsent(), other.latest);
    latestPosition = fromSize(-1);
    changed = true;
  }

  Shape shape = other.getCommonShape();
  for (Index &size : shape)
    size = builder().isVisible(size) ? size : -1;
  if (!isWritten()) {
    if (other.pushed.getValue() && getCount() == 0)
      pushed = fromIndices(getKnownSizes(other.pushed), dtype::int64());
    if (!other.isRagged() && !llvm::is_contained(shape, Index(-1))) {
      allocate(shape);
      return true;
    }
    elements = uninitialized({0}, type);
    table =
        splat({getCount(), Sizes + shape.size()}, Scalar(0).as(dtype::int64()));
    used = fromSize(0);
    common = fromIndices(shape, dtype::int64());
    return true;
  }
  dropUnlessAlike(pushed, other.pushed);
  if (!checkRanks(getCommonShape(), shape) || isRagged() || !other.isRagged())
    return changed;
  makeRagged();
  return true;
}

//===----------------------------------------------------------------------===//
// Length
//===----------------------------------------------------------------------===//

Tensor List::reserveRows(const Tensor &x, const Index &kept,
                         const Index &needed) {
  Index capacity = x.getSize(0);
  auto grow = [&] {
    Shape shape =
        checkShape(replaceAt(x.getShape(), 0, max(needed, 2 * capacity)));
    return Tensors{update(
        uninitialized(shape, x.getType()), replaceAt(x.getShape(), 0, kept), {},
        [&](Indices at, Destination &out) { out.store(at, x(at)); })};
  };
  Tensors result = branch(needed > capacity, grow, [&] { return Tensors{x}; });
  return builder().failed() ? x : result[0];
}

void List::setCount(const Index &length, bool clears) {
  Index old = getCount();
  count = fromSize(length);
  if ((old - length).isNonNegative())
    return;
  for (Tensor *rows : {isRagged() ? &table : &elements, &written, &marks}) {
    if (!rows->getValue())
      continue;
    *rows = reserveRows(*rows, old, length);
    if (clears || rows != &elements)
      *rows = update(
          *rows, replaceAt(rows->getShape(), 0, max(length - old, Index(0))),
          {}, [&](Indices at, Destination &out) {
            out.store(replaceAt(at, 0, old + at[0]), 0);
          });
  }
}

void List::resize(const Index &length) {
  if (length == getCount())
    return;
  pushed = latest = latestPosition = {};
  if (!written.getValue() && !isFullyKnown(getDeclaredShape()))
    written = makeFlags(getCount(), true);
  setCount(length, /*clears=*/true);
}

void firn::checkRoom(const Index &count, const Tensor &limit) {
  require((limit() < 0) | (count < limit()),
          "cannot push to a list that has its maximum of {} elements", count);
}

void List::push(const Tensor &value) {
  Index position = getCount();
  if (limit.getValue())
    checkRoom(position, limit);
  Tensor agreed;
  if (value.getType().isSignlessInteger() && !isBool(type) &&
      isScalarLike(value) &&
      (pushed.getValue() || (!isWritten() && position == 0))) {
    Shape sizes = getKnownSizes(value);
    if (!pushed.getValue() || pushed.getCount() == value.getCount())
      agreed =
          keepEqual(sizes, pushed.getValue() ? getKnownSizes(pushed) : sizes);
  }
  Tensor element = conform(value, 0);
  admit(element.getShape());
  setCount(position + 1, /*clears=*/false);
  write(Positions::at(position), element);
  pushed = agreed;
  latest = latestPosition = {};
}

Tensor List::pop(const PartialShape &expected) {
  Index last = getCount() - 1;
  require(last >= 0, "cannot take an element from an empty list");
  Tensor value = read(Positions::at(last), expected);
  if (builder().failed())
    return value;
  count = fromSize(last);
  content = Anything;
  if (isRagged()) {
    Index offset = toIndex(table(last, int(Offset)));
    Index end = offset + toIndex(table(last, int(Room)));
    used = fromScalar(select(equal(used(), end), offset, used()));
  }
  if (!pushed.getValue() || isRagged())
    return value;
  SmallVector<Scalar> numbers;
  for (auto [offset, size] : llvm::enumerate(getKnownSizes(pushed)))
    numbers.push_back(size == -1 ? value.at(offset) : size);
  return fromElements(value.getShape(), type, numbers);
}

void List::forEach(const Index &length,
                   function_ref<void(List &, const Index &)> step) {
  *this = getList(
      repeat(length, makeHandle(*this), [&](const Index &i, const Tensor &x) {
        List list = getList(x);
        step(list, i);
        return makeHandle(list);
      }));
}
