// TensorFlow 2's lists and optionals, which are values: an op gives a new one.

#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/objects/Objects.h"

namespace firn {

static DType getElementType(Node &node) {
  return node.attr<DType>("element_dtype");
}

/// A list of sparse or ragged tensors is Boxes whose strings are a list. This
/// gives a list or an element the wrapping that `like` has.
static Tensor boxLike(const Tensor &like, const Tensor &x) {
  const auto *boxes = Objects::get().find<Boxes>(like);
  return boxes ? makeHandle(Boxes{x, boxes->contents}) : x;
}

static List getListInput(Node &node, unsigned number = 0) {
  List list = getList(unbox(node.input(number)));
  bool isBoxed = Objects::get().find<Boxes>(node.input(number));
  if (node.hasAttr("element_dtype") &&
      !(isBoxed && isHandleType(getElementType(node))) &&
      getElementType(node) != list.getType())
    refuse("expects a list of " + tf::getDTypeName(getElementType(node)) +
           ", not of " + tf::getDTypeName(list.getType()));
  return list;
}

static PartialShape getShapeInput(Node &node, unsigned number) {
  return getPartialShape(node.input(number));
}

static Index getIndexInput(Node &node, unsigned number) {
  return toIndex(getScalar(node.input(number), "an index or a length"));
}

static Index getLengthInput(Node &node, unsigned number) {
  Index length = getIndexInput(node, number);
  require(length >= 0, "a list cannot have {} elements", length);
  return max(length, Index(0));
}

static Tensor toInt32(const Index &index) {
  return fromScalar(Scalar(index).as(dtype::int32()));
}

//===----------------------------------------------------------------------===//
// Making lists
//===----------------------------------------------------------------------===//

static Tensor emptyList(Node &node) {
  Tensor limit = fromSize(getIndexInput(node, 1));
  if (llvm::isa<tf::VariantType>(getElementType(node)))
    return makeHandle(NestedList(limit));

  List list(getElementType(node), 0, getShapeInput(node, 0));
  list.limit = limit;
  return makeHandle(list);
}

static Tensor reserve(Node &node) {
  if (isHandleType(getElementType(node)))
    return makeHandle(
        Boxes{makeHandle(List(dtype::string(), getLengthInput(node, 1))), {}});
  return makeHandle(List(getElementType(node), getLengthInput(node, 1),
                         getShapeInput(node, 0)));
}

static Tensor fromTensor(Node &node) {
  Tensor rows = unbox(node.input(0));
  if (rows.getRank() == 0)
    rows = node.inputOfRankAtLeast(0, 1);
  return boxLike(node.input(0),
                 makeHandle(List::ofRows(rows, getShapeInput(node, 1))));
}

static Tensor scatterInto(List list, const Tensor &values,
                          const Tensor &indices) {
  Positions positions = Positions::of(indices);
  list.resize(max(list.getCount(), positions.getEnd()));
  positions.check(list.getCount());
  list.write(positions, values);
  return makeHandle(list);
}

static Tensor scatter(Node &node) {
  Tensor values = node.inputOfRankAtLeast(0, 1);
  Index length = node.inputs().size() > 3 ? getIndexInput(node, 3) : -1;
  require(length >= -1, "a list cannot have {} elements", length);
  require((length < 0) | (Positions::of(node.input(1, 1)).getEnd() <= length),
          "an index is not in [0, {})", length);
  return scatterInto(
      List(values.getType(), max(length, Index(0)), getShapeInput(node, 2)),
      values, node.input(1, 1));
}

static Tensor scatterIntoExisting(Node &node) {
  return scatterInto(getListInput(node), node.inputOfRankAtLeast(1, 1),
                     node.input(2, 1));
}

static Tensor split(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 1), lengths = node.input(2, 1);
  PartialShape shape = getShapeInput(node, 1);
  // TensorFlow does not hold the lengths to the first size.
  if (shape && !shape->empty())
    shape->front() = -1;
  List list(x.getType(), lengths.getCount(), shape);
  list.split(x, lengths);
  return makeHandle(list);
}

static Tensor concatLists(Node &node) {
  List list = getListInput(node, 0), tail = getListInput(node, 1);
  list.forEach(tail.getCount(), [&](List &longer, const Index &i) {
    longer.push(tail.read(Positions::at(i), {}));
  });
  return makeHandle(list);
}

//===----------------------------------------------------------------------===//
// Changing lists
//===----------------------------------------------------------------------===//

static const NestedList *findNestedList(Node &node) {
  return Objects::get().find<NestedList>(node.input(0));
}

static Tensor pushBack(Node &node) {
  if (const NestedList *nested = findNestedList(node)) {
    NestedList list = *nested;
    list.push(node.input(1));
    return makeHandle(list);
  }
  List list = getListInput(node);
  list.push(node.input(1));
  return makeHandle(list);
}

static Tensors popBack(Node &node) {
  if (const NestedList *nested = findNestedList(node)) {
    NestedList list = *nested;
    Tensor value = list.pop();
    return {makeHandle(list), value};
  }
  List list = getListInput(node);
  Tensor value = list.pop(getShapeInput(node, 1));
  return {makeHandle(list), value};
}

static Tensor setItem(Node &node) {
  List list = getListInput(node);
  Positions position = Positions::at(getIndexInput(node, 1));
  if (node.attr<bool>("resize_if_index_out_of_bounds", false))
    list.resize(max(list.getCount(), position.getEnd()));
  position.check(list.getCount());
  list.write(position, unbox(node.input(2)));
  return boxLike(node.input(2), makeHandle(list));
}

static Tensor resize(Node &node) {
  List list = getListInput(node);
  list.resize(getLengthInput(node, 1));
  return makeHandle(list);
}

//===----------------------------------------------------------------------===//
// Reading lists
//===----------------------------------------------------------------------===//

static Tensor read(Node &node, Positions positions) {
  List list = getListInput(node);
  positions.check(list.getCount());
  return boxLike(node.input(0), list.read(positions, getShapeInput(node, 2)));
}

static Tensor stack(Node &node) {
  List list = getListInput(node);
  if (int64_t expected = node.attr<int64_t>("num_elements", -1); expected >= 0)
    list.resize(checkEqual(list.getCount(), expected,
                           "the list has {} elements, and not {}"));
  return boxLike(node.input(0), list.read(Positions::upTo(list.getCount()),
                                          getShapeInput(node, 1)));
}

static Tensors concatElements(Node &node) {
  auto [joined, lengths] = getListInput(node).concatenate(
      node.inputs().size() > 1 ? getShapeInput(node, 1)
                               : getPartialShape(node, "element_shape"));
  // The gradient of a split says how long the elements without one are.
  if (node.inputs().size() > 2 && node.input(2, 1).getCount() != 0) {
    Tensor given = node.input(2, 1);
    Tensor differs =
        map(min(given.getCount(), lengths.getCount()), [&](Indices at) {
          return convert(notEqual(given(at), lengths(at)), dtype::int32());
        });
    require(equal(getGreatest(differs, 0), 0),
            "leading_dims that differ from those of the elements written are "
            "not supported");
  }
  return {joined, lengths};
}

static Tensor elementShape(Node &node) {
  DType type = node.getOutputType();
  PartialShape shape = getListInput(node).getDeclaredShape();
  return shape ? fromIndices(*shape, type) : fromScalar(Scalar(-1).as(type));
}

//===----------------------------------------------------------------------===//
// Optionals
//===----------------------------------------------------------------------===//

static Tensors getValues(Node &node) {
  auto shapes = llvm::dyn_cast_if_present<mlir::ArrayAttr>(
      node.attr<mlir::Attribute>("output_shapes", {}));
  auto getShape = [&](size_t number) {
    return shapes && number < shapes.size()
               ? llvm::dyn_cast<mlir::DenseI64ArrayAttr>(shapes[number])
               : nullptr;
  };
  auto isWanted = [&](const Optional::Content &content) {
    return content.values.size() == node.getNumOutputs() &&
           llvm::all_of(llvm::enumerate(content.values), [&](auto output) {
             auto &[number, value] = output;
             return value.getType() == node.getOutputType(number) &&
                    (!getShape(number) ||
                     getShape(number).size() == value.getRank());
           });
  };
  Optional optional = getOptional(node.input(0));
  auto wanted = llvm::filter_to_vector<1>(
      llvm::make_second_range(optional.contents), isWanted);
  // Nothing tells lists apart, but each side of a branch's gradient reads what
  // the same side of the branch has saved. A wrong guess fails the check below.
  auto isOfThisSide = [](const Optional::Content &content) {
    return content.sides.contains(Objects::get().side);
  };
  if (llvm::any_of(wanted, isOfThisSide))
    llvm::erase_if(wanted, std::not_fn(isOfThisSide));
  if (wanted.size() > 1)
    refuse("the optional may hold values of different ranks or kinds, and "
           "output_shapes does not say which");
  require(wanted.empty() ? false : wanted[0].isPresent(),
          "the optional has no value of the given dtypes and shapes");
  if (TensorBuilder::get().failed())
    return {};

  // What another branch puts in the optional has made its sizes unknown.
  Tensors values = wanted[0].values;
  for (auto [number, value] : llvm::enumerate(values))
    if (getShape(number))
      value = imposeShape(value, 0, Shape(getShape(number).asArrayRef()));
  return values;
}

void addTensorListsRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 auto lower) -> Rule & {
    return rules.add(op, signature, lower).withHandles();
  };
  constexpr llvm::StringLiteral limit =
      "The elements have one rank. Lists and optionals can only be pushed and "
      "popped.";
  add("EmptyTensorList", "shape_type, int32 -> variant", emptyList)
      .limit(limit);
  add("TensorListReserve", "shape_type, int32 -> variant", reserve)
      .limit(limit);
  add("TensorListFromTensor", "element_dtype, shape_type -> variant",
      fromTensor);
  add("TensorListScatter", "element_dtype, int32, shape_type -> variant",
      scatter);
  add("TensorListScatterV2",
      "element_dtype, int32, shape_type, int32 -> variant", scatter);
  add("TensorListScatterIntoExistingList",
      "variant, element_dtype, int32 -> variant", scatterIntoExisting);
  add("TensorListSplit", "element_dtype, shape_type, int64 -> variant", split);
  add("TensorListConcatLists", "variant, variant -> variant", concatLists)
      .limit("Joins two lists, and not tensors of lists.");
  add("TensorListPushBack", "variant, element_dtype -> variant", pushBack);
  add("TensorListPopBack",
      "variant, int32 -> output_handle:variant, tensor:element_dtype", popBack);
  add("TensorListSetItem", "variant, int32, element_dtype -> variant", setItem);
  add("TensorListResize", "variant, int32 -> variant", resize);
  add("TensorListGetItem", "variant, int32, Tshape=int32 -> element_dtype",
      [](Node &node) {
        return read(node, Positions::at(getIndexInput(node, 1)));
      });
  add("TensorListGather", "variant, int32, int32 -> element_dtype",
      [](Node &node) { return read(node, Positions::of(node.input(1, 1))); });
  add("TensorListStack", "variant, int32 -> element_dtype", stack);
  add("TensorListConcat", "variant -> tensor:element_dtype, lengths:int64",
      concatElements);
  add("TensorListConcatV2",
      "variant, shape_type, int64 -> tensor:element_dtype, lengths:int64",
      concatElements);
  add("TensorListLength", "variant -> int32",
      [](Node &node) { return toInt32(getListInput(node).getCount()); });
  add("TensorListElementShape", "variant -> shape_type", elementShape);

  add("OptionalNone", "-> variant",
      [](Node &) { return makeHandle(Optional()); });
  add("OptionalFromValue", "Toutput_types -> variant",
      [](Node &node) { return makeHandle(Optional::of(node.inputs())); });
  add("OptionalHasValue", "variant -> bool", [](Node &node) {
    return fromScalar(getOptional(node.input(0)).hasValue());
  });
  add("OptionalGetValue", "variant -> output_types", getValues);
}

} // namespace firn
