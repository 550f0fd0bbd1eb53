// Joining tensors along an axis, and splitting them.

#include "passes/lower/RuleTable.h"
#include "passes/lower/data/Making.h"
#include "passes/lower/rules/SameShape.h"
#include "passes/lower/rules/SizeChoices.h"

namespace firn {

static Index getAxisInput(const Tensor &axis, int64_t rank) {
  return checkAxis(toIndex(getScalar(axis, "the axis")), rank);
}

/// Checks that two shapes differ on `axis` at most.
static void checkOtherAxes(Indices a, Indices b, const Index &axis) {
  checkEqualShapes(replaceAtAxis(a, axis, 0), replaceAtAxis(b, axis, 0));
}

/// `x` as [before, along, after], which fixes an axis chosen at run time.
static Tensor viewAround(const Tensor &x, const Index &axis) {
  Index before = 1, after = 1;
  for (auto [number, size] : llvm::enumerate(x.getShape())) {
    before *= choose(axis > number, size, 1);
    after *= choose(axis < number, size, 1);
  }
  return reshape(x, {before, pick(x.getShape(), axis), after});
}

static Tensor concatAlong(llvm::ArrayRef<Tensor> parts, const Tensor &where) {
  if (parts.empty()) {
    refuse("needs at least one tensor to join");
    return where;
  }
  Index axis = getAxisInput(where, parts[0].getRank());
  if (std::optional<int64_t> known = axis.getConstant())
    return concat(parts, *known);
  Tensors views;
  for (const Tensor &part : parts) {
    checkOtherAxes(parts[0].getShape(), part.getShape(), axis);
    views.push_back(viewAround(part, axis));
  }
  Tensor whole = concat(views, 1);
  return reshape(whole,
                 replaceAtAxis(parts[0].getShape(), axis, whole.getSize(1)));
}

/// Where each part of a concatenation begins.
static Tensors concatOffset(Node &node) {
  Shape first = getIndices(node.input(1, 1), "a shape");
  Index axis = getAxisInput(node.input(0), std::ssize(first));
  Index begin = 0;
  Tensors offsets;
  for (const Tensor &input : node.inputs().drop_front()) {
    Shape shape = getIndices(input, "a shape");
    checkOtherAxes(first, shape, axis);
    offsets.push_back(fromIndices(
        replaceAtAxis(Shape(first.size()), axis, begin), input.getType()));
    begin += pick(shape, axis);
  }
  return offsets;
}

static Tensor parallelConcat(Node &node) {
  node.ignore({"shape"});
  for (const Tensor &part : node.inputs())
    checkEqual(part.getSize(0), 1, "a part has {} rows, not {}");
  return concatAlong(node.inputs(), fromScalar(Scalar(0).as(dtype::int32())));
}

static Tensor pack(Node &node) {
  Tensor first = node.input(0);
  int64_t axis = *checkAxis(node.attr<int64_t>("axis", 0), first.getRank() + 1)
                      .getConstant();
  if (isHandleType(first.getType()))
    return stackDatasets(node.inputs());
  Tensors parts;
  for (const Tensor &x : node.inputs()) {
    checkEqualShapes(first.getShape(), x.getShape());
    parts.push_back(reshape(x, insertAt(x.getShape(), axis, 1)));
  }
  return TensorBuilder::get().failed() ? first : concat(parts, axis);
}

static Tensors splitAlong(const Tensor &x, const Index &axis, Indices sizes) {
  if (TensorBuilder::get().failed())
    return {};
  std::optional<int64_t> known = axis.getConstant();
  Tensor view = known ? x : viewAround(x, axis);
  Tensors parts;
  Index begin = 0;
  for (const Index &size : sizes) {
    parts.push_back(reshape(sliceAxis(view, known.value_or(1), begin, size),
                            replaceAtAxis(x.getShape(), axis, size)));
    begin += size;
  }
  return parts;
}

static Tensors split(Node &node) {
  Tensor x = node.input(1);
  Index axis = getAxisInput(node.input(0), x.getRank());
  Index whole = pick(x.getShape(), axis), count = node.getNumOutputs();
  Index size = floorDiv(whole, count);
  require(equal(size * count, whole),
          "cannot split a size of {} into {} equal parts", {whole, count});
  return splitAlong(x, axis, Shape(node.getNumOutputs(), size));
}

/// A size of -1 takes what the others leave.
static Tensors splitV(Node &node) {
  Tensor x = node.input(0);
  Index axis = getAxisInput(node.input(2), x.getRank());
  Index whole = pick(x.getShape(), axis), given = 0, open = 0;
  Shape sizes = getIndices(node.input(1, 1), "size_splits");
  for (const Index &size : sizes) {
    require((size >= -1) & (size <= whole),
            "cannot split a part of size {} from {}", {size, whole});
    given += max(size, Index(0));
    open += choose(equal(size, -1), 1, 0);
  }
  require(open <= 1, "only one size may be -1, but {} are", open);
  require(select(open > 0, given <= whole, equal(given, whole)),
          "the sizes of the parts add up to {}, but the whole has {}",
          {given, whole});
  for (Index &size : sizes)
    size = max(choose(equal(size, -1), whole - given, size), Index(0));
  return splitAlong(x, axis, sizes);
}

static Tensors unpack(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  int64_t axis = x.getAxis(node.attr<int64_t>("axis", 0));
  checkEqual(x.getSize(axis), node.getNumOutputs(),
             "cannot unpack a size of {} into {} tensors");
  Tensors parts;
  for (unsigned part : llvm::seq(node.getNumOutputs()))
    parts.push_back(
        reshape(sliceAxis(x, axis, part, 1), removeAt(x.getShape(), axis)));
  return parts;
}

void addJoinsRules(RuleTable &rules) {
  rules
      .add("Concat", "int32, N*T -> T",
           [](Node &node) {
             return concatAlong(node.inputs().drop_front(), node.input(0));
           })
      .withStrings();
  rules
      .add("ConcatV2", "N*T, Tidx=int32 -> T",
           [](Node &node) {
             return concatAlong(node.inputs().drop_back(),
                                node.inputs().back());
           })
      .withStrings();
  rules.add("ConcatOffset", "int32, N*shape_type -> N*shape_type=int32",
            concatOffset);
  rules.add("ParallelConcat", "N*T -> T", parallelConcat).withStrings();
  rules.add("Pack", "N*T -> T", pack).withStrings().withHandles();
  rules.add("Split", "int32, T -> num_split*T", split).withStrings();
  rules.add("SplitV", "T, Tlen=int64, int32 -> num_split*T", splitV)
      .withStrings();
  rules.add("Unpack", "T -> num*T", unpack).withStrings();
}

} // namespace firn
