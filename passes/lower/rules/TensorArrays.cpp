// TensorFlow 1's arrays and stacks, which are resources: an op changes the list
// behind a handle. Ops run in program order, so a flow carries nothing.

#include "passes/lower/RuleTable.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/objects/Objects.h"

namespace firn {

namespace {
/// What has happened to an element of an array.
enum Mark : uint8_t { Unwritten, Written, Cleared };

/// The resource that is input 0. Its state is stored when this is destroyed.
class Access {
public:
  explicit Access(Node &node);
  Access(const Access &) = delete;
  ~Access();

  Tensor read(Positions positions, const PartialShape &expected);
  /// Checks the positions, and grows the array to hold them if it may.
  Positions prepareWrite(Positions positions);
  void noteRead(const Positions &positions, const PartialShape &expected);
  List::Mode getMode() const {
    return resource.isGradient ? List::Accumulate : List::Replace;
  }

  Resource resource;
  List list{dtype::float32(), 0};

private:
  /// `change` checks the mark of each position in turn, and gives the next.
  void updateMarks(const Positions &positions,
                   llvm::function_ref<Scalar(Scalar, const Index &)> change);

  mlir::Value handle;
};
} // namespace

Access::Access(Node &node) {
  Objects &objects = Objects::get();
  Tensor input = node.input(0);
  if (!objects.states.contains(input.getValue())) {
    refuse("the handle is not known to be that of a TensorArray or a stack");
    return;
  }
  handle = input.getValue();
  resource = *objects.find<Resource>(input);
  list = getList(objects.states[handle]);
}

Access::~Access() {
  if (handle)
    Objects::get().states[handle] = makeHandle(list);
}

void Access::updateMarks(
    const Positions &positions,
    llvm::function_ref<Scalar(Scalar, const Index &)> change) {
  if (list.marks.getValue())
    list.marks = update(list.marks, positions.getShape(),
                        Integers(positions.mayRepeat(), 0),
                        [&](Indices at, Destination &out) {
                          Index i = positions(at);
                          out.store(i, change(out.current(i), i));
                        });
}

void Access::noteRead(const Positions &positions,
                      const PartialShape &expected) {
  bool hasShape = resource.hasOneShape || isFullyKnown(expected) ||
                  isFullyKnown(list.getDeclaredShape());
  if (hasShape && !resource.clearsOnRead)
    return;
  updateMarks(positions, [&](const Scalar &mark, const Index &i) {
    if (!hasShape)
      require(notEqual(mark, int(Unwritten)),
              "element {} has not been written, and its shape is not known", i);
    if (!resource.clearsOnRead)
      return mark;
    require(notEqual(mark, int(Cleared)),
            "element {} is read twice; that needs clear_after_read=False", i);
    return Scalar(int(Cleared));
  });
}

Tensor Access::read(Positions positions, const PartialShape &expected) {
  positions.check(list.getCount());
  noteRead(positions, expected);
  return list.read(positions, expected);
}

Positions Access::prepareWrite(Positions positions) {
  if (resource.grows)
    list.resize(max(list.getCount(), positions.getEnd()));
  positions.check(list.getCount());
  updateMarks(positions, [](const Scalar &mark, const Index &i) {
    require(equal(mark, int(Unwritten)),
            "element {} cannot be written, as it has been written or read", i);
    return Scalar(int(Written));
  });
  return positions;
}

static Tensor makeResource(const Resource &resource, const List &list) {
  Tensor handle = makeHandle(resource);
  Objects::get().states[handle.getValue()] = makeHandle(list);
  return handle;
}

static Tensor getFlow() { return fromScalar(Scalar(0).as(dtype::float32())); }

/// Before V3, an op that gives a handle gives no flow.
static Tensors withFlow(Node &node, const Tensor &handle) {
  Tensors results{handle, getFlow()};
  results.truncate(node.getNumOutputs());
  return results;
}

static Positions getPosition(Node &node) {
  return Positions::at(toIndex(node.input(1, 0)()));
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

/// A gradient is made with its array, since the first op that asks for it may
/// be inside a loop. It costs nothing until then.
static Tensors makeArray(Node &node) {
  node.ignore({"tensor_array_name"});
  Index size = toIndex(node.input(0, 0)());
  require(size >= 0, "an array cannot have {} elements", size);
  size = max(size, Index(0));
  DType type = node.attr<DType>("dtype");
  PartialShape shape = getPartialShape(node, "element_shape");

  Resource resource;
  resource.grows = node.attr<bool>("dynamic_size", false);
  resource.clearsOnRead = node.attr<bool>("clear_after_read", true);
  resource.hasOneShape = node.attr<bool>("identical_element_shapes", false);
  for (llvm::StringRef source : Objects::get().gradientSources)
    resource.gradients[source] =
        makeResource({.isGradient = true}, List(type, 0, shape));
  List list(type, size, shape);
  list.marks = splat(size, Scalar(int(Unwritten)).as(dtype::integer(8)));
  return withFlow(node, makeResource(resource, list));
}

static Tensors getGradient(Node &node) {
  Access array(node);
  auto found =
      array.resource.gradients.find(node.attr<llvm::StringRef>("source"));
  if (found == array.resource.gradients.end()) {
    refuse("the gradient of an array's gradient is not supported");
    return {};
  }
  mlir::Value handle = found->second.getValue();
  List gradient = getList(Objects::get().states.lookup(handle));
  // The gradient takes the array's shapes when it is first asked for.
  Tensors state = branch(
      equal(gradient.getCount(), 0),
      [&] { return Tensors{makeHandle(array.list.getZeros())}; },
      [&] { return Tensors{makeHandle(gradient)}; });
  if (!state.empty())
    Objects::get().states[handle] = state[0];
  return withFlow(node, found->second);
}

static Tensor writeElement(Node &node) {
  Access array(node);
  array.list.write(array.prepareWrite(getPosition(node)), node.input(2),
                   array.getMode());
  return getFlow();
}

static Tensor scatterElements(Node &node) {
  Access array(node);
  array.list.write(array.prepareWrite(Positions::of(node.input(1, 1))),
                   node.inputOfRankAtLeast(2, 1), array.getMode());
  return getFlow();
}

static Tensor splitElements(Node &node) {
  Access array(node);
  Tensor lengths = node.input(2, 1);
  array.prepareWrite(Positions::upTo(lengths.getCount()));
  checkEqual(array.list.getCount(), lengths.getCount(),
             "the array has {} elements, but there are {} lengths");
  array.list.split(node.inputOfRankAtLeast(1, 1), lengths, array.getMode());
  return getFlow();
}

static Tensor readElement(Node &node) {
  return Access(node).read(getPosition(node), {});
}

static Tensor gatherElements(Node &node) {
  return Access(node).read(Positions::of(node.input(1, 1)),
                           getPartialShape(node, "element_shape"));
}

static Tensors concatElements(Node &node) {
  Access array(node);
  PartialShape shape = getPartialShape(node, "element_shape_except0");
  if (shape)
    shape = insertAt(*shape, 0, -1);
  array.noteRead(Positions::upTo(array.list.getCount()), {});
  auto [joined, lengths] = array.list.concatenate(shape);
  return {joined, lengths};
}

static Tensor countElements(Node &node) {
  return fromScalar(Scalar(Access(node).list.getCount()).as(dtype::int32()));
}

/// Buffers are released after their last use in any case.
static Tensors close(Node &) { return {}; }

//===----------------------------------------------------------------------===//
// Stacks
//===----------------------------------------------------------------------===//

static Tensor makeStack(Node &node) {
  node.ignore({"stack_name"});
  List list(node.attr<DType>("elem_type"), 0);
  if (!node.inputs().empty())
    list.limit = fromSize(toIndex(node.input(0, 0)()));
  return makeResource({}, list);
}

static Tensor push(Node &node) {
  node.ignore({"swap_memory"});
  Access(node).list.push(node.input(1));
  return node.input(1);
}

static Tensor pop(Node &node) { return Access(node).list.pop({}); }

void addTensorArraysRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 auto lower) -> Rule & {
    return rules.add(op, signature, lower).withHandles();
  };
  constexpr llvm::StringLiteral limit =
      "The elements have one rank, and are not handles, which the gradient of "
      "a loop that makes arrays needs. The handle stays inside one call.";
  add("TensorArrayV2", "int32 -> string", makeArray).limit(limit);
  add("TensorArrayV3", "int32 -> handle:resource, flow:float32", makeArray)
      .limit(limit);
  add("TensorArrayGradV2", "string, float32 -> string", getGradient);
  add("TensorArrayGradV3",
      "resource, float32 -> grad_handle:resource, flow_out:float32",
      getGradient);
  // V2 and V3 differ in the dtype of the handle.
#define FIRN_ARRAY_OP(OP, SIGNATURE, RULE)                                     \
  add("TensorArray" OP "V2", "string" SIGNATURE, RULE);                        \
  add("TensorArray" OP "V3", "resource" SIGNATURE, RULE)
  FIRN_ARRAY_OP("Write", ", int32, T, float32 -> float32", writeElement);
  FIRN_ARRAY_OP("Scatter", ", int32, T, float32 -> float32", scatterElements);
  FIRN_ARRAY_OP("Split", ", T, int64, float32 -> float32", splitElements);
  FIRN_ARRAY_OP("Read", ", int32, float32 -> dtype", readElement);
  FIRN_ARRAY_OP("Gather", ", int32, float32 -> dtype", gatherElements);
  FIRN_ARRAY_OP("Concat", ", float32 -> value:dtype, lengths:int64",
                concatElements);
  FIRN_ARRAY_OP("Size", ", float32 -> int32", countElements);
  FIRN_ARRAY_OP("Close", " ->", close);
#undef FIRN_ARRAY_OP

  add("Stack", "-> string", makeStack).limit(limit);
  add("StackV2", "int32 -> resource", makeStack).limit(limit);
  add("StackPush", "string, T -> T", push);
  add("StackPushV2", "resource, T -> T", push);
  add("StackPop", "string -> elem_type", pop);
  add("StackPopV2", "resource -> elem_type", pop);
  add("StackClose", "string ->", close);
  add("StackCloseV2", "resource ->", close);
}

} // namespace firn
