// Conditional accumulators, as calls of runtime/training/Accumulators.cpp.

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/objects/SharedResource.h"
#include "passes/lower/rules/Accumulators.h"

using namespace mlir;

namespace firn {
namespace {

constexpr StringLiteral kind = "gradient accumulator";

using Arguments = SmallVector<std::variant<Tensor, Scalar>>;

/// What the node that makes an accumulator says of it.
struct Accumulator {
  int64_t number = 0;
  DType type;
  bool isSparse = false, isMean = true;
  /// -1 stands for any size. Sparse gradients may have further axes.
  std::optional<Integers> shape;
  /// Of the last gradient whose node has been lowered.
  std::optional<int64_t> appliedRank;

  std::string getFunction(StringRef verb) const {
    return ("firn_rt_accumulator_" + verb + (isSparse ? "_sparse_" : "_") +
            tf::getDTypeName(type))
        .str();
  }
};

} // namespace

static Tensor makeAccumulator(Node &node) {
  Accumulator made = {
      .type = node.attr<DType>("dtype"),
      .isSparse =
          node.getOperation()->getName().stripDialect().starts_with("Sparse"),
      .isMean =
          node.choice("reduction_type", {"MEAN", "SUM"}, "MEAN") == "MEAN"};
  if (auto shape = dyn_cast_or_null<DenseI64ArrayAttr>(
          node.attr<Attribute>("shape", {})))
    made.shape.emplace(shape.asArrayRef());
  Tensor handle = makeSharedHandle(node, kind);
  SharedResource &resource = getSharedResource(handle, kind);
  made.number = resource.number;
  if (!made.type ||
      !(made.type.isF16() || made.type.isF32() || made.type.isF64()))
    refuse("accumulates float16, float32 and float64 only");
  else if (!resource.info.has_value())
    resource.info = made;
  return handle;
}

/// Null if the node is refused.
static Accumulator *getAccumulator(Node &node, DType type, bool isSparse) {
  SharedResource &resource = getSharedResource(node.input(0), kind);
  auto *accumulator = std::any_cast<Accumulator>(&resource.info);
  if (!accumulator)
    refuse("has no usable accumulator");
  else if (accumulator->isSparse != isSparse)
    refuse("the accumulator '" + resource.name + "' is for " +
           (isSparse ? "dense" : "sparse") + " gradients");
  else if (accumulator->type != type)
    refuse("the accumulator '" + resource.name + "' has dtype " +
           tf::getDTypeName(accumulator->type) + ", not " +
           tf::getDTypeName(type));
  else
    return accumulator;
  return nullptr;
}

/// The arguments that check a gradient of this shape against the accumulator.
static Arguments describeGradient(Node &node, const Accumulator &accumulator,
                                  const Tensor &shape) {
  Integers declared = accumulator.shape.value_or(Integers());
  return {Scalar(accumulator.number),
          node.input(1, 0)(),
          fromIndices(Shape(declared.begin(), declared.end()), dtype::int64()),
          Scalar(accumulator.shape ? std::ssize(declared) : -1),
          shape,
          Scalar(shape.getCount())};
}

static void apply(Node &node, Accumulator &accumulator, const Tensor &values,
                  ArrayRef<Tensor> indices) {
  accumulator.appliedRank = values.getRank();
  Arguments arguments = describeGradient(
      node, accumulator, fromIndices(values.getShape(), dtype::int64()));
  arguments.push_back(convert(values, getAccumulatorType(accumulator.type)));
  llvm::append_range(arguments, indices);
  callRuntime(accumulator.getFunction("apply"), arguments, {});
}

static Tensors applyDense(Node &node) {
  Tensor gradient = node.input(2);
  if (Accumulator *accumulator =
          getAccumulator(node, gradient.getType(), /*isSparse=*/false))
    apply(node, *accumulator, gradient, {});
  return {};
}

static Tensors applySparse(Node &node) {
  Tensor indices = node.input(2, 1), values = node.inputOfRankAtLeast(3, 1);
  bool hasShape = node.attr<bool>("has_known_shape", false);
  Accumulator *accumulator =
      getAccumulator(node, values.getType(), /*isSparse=*/true);
  if (!accumulator)
    return {};
  checkEqual(indices.getSize(0), values.getSize(0),
             "there are {} indices for {} rows");
  if (hasShape)
    callRuntime("firn_rt_accumulator_check_shape",
                describeGradient(node, *accumulator, node.input(4)), {});
  apply(node, *accumulator, values, indices);
  return {};
}

/// Fails the call unless there are enough gradients, and gives their shape.
static Shape prepareTake(Node &node, const Accumulator &accumulator) {
  Integers declared = accumulator.shape.value_or(Integers());
  int64_t rank = std::ssize(declared);
  if (accumulator.isSparse)
    rank = std::max(rank, accumulator.appliedRank.value_or(0));
  else if (!accumulator.shape)
    rank = accumulator.appliedRank.value_or(-1);
  if (rank < accumulator.isSparse) {
    refuse("the rank of the accumulator's gradients is not known",
           "give the accumulator a shape, or add an entry that applies a "
           "gradient");
    return {0};
  }
  Tensor sizes =
      callRuntime("firn_rt_accumulator_prepare",
                  {Scalar(accumulator.number),
                   convert(node.input(1, 0)(), dtype::int64()), Scalar(rank)},
                  uninitialized(Index(rank), dtype::int64()))[0];
  declared.resize(rank, -1);
  if (accumulator.isSparse)
    declared[0] = -1;
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(declared))
    shape.push_back(size < 0 ? max(toIndex(sizes(axis)), Index(0)) : size);
  return shape;
}

static Tensors take(Node &node, bool isSparse) {
  DType type = node.getOutputType(isSparse);
  Accumulator *accumulator = getAccumulator(node, type, isSparse);
  Shape shape = accumulator ? prepareTake(node, *accumulator) : Shape{0};
  SmallVector<Tensor> results = {
      uninitialized(shape, getAccumulatorType(type))};
  if (isSparse)
    results.insert(results.begin(), uninitialized(shape[0], dtype::int64()));
  if (accumulator)
    results = callRuntime(
        accumulator->getFunction("take"),
        {Scalar(accumulator->number), Scalar(int(accumulator->isMean))},
        results);
  Tensor values = convert(results.back(), type);
  if (!isSparse)
    return {values};
  bool hasRows =
      accumulator && accumulator->shape && !accumulator->shape->empty();
  shape[0] = hasRows ? accumulator->shape->front() : -1;
  return {results[0], values, fromIndices(shape, dtype::int64())};
}

static Tensors takeDense(Node &node) { return take(node, /*isSparse=*/false); }
static Tensors takeSparse(Node &node) { return take(node, /*isSparse=*/true); }

static Scalar getNumber(Node &node) {
  return getSharedResource(node.input(0), kind).number;
}

static Tensors setStep(Node &node) {
  callRuntime("firn_rt_accumulator_set_step",
              {getNumber(node), node.input(1, 0)()}, {});
  return {};
}

static Tensor countGradients(Node &node) {
  return callRuntime("firn_rt_accumulator_count", {getNumber(node)},
                     uninitialized({}, dtype::int32()))[0];
}

void addGradientAccumulatorsRules(RuleTable &rules) {
  constexpr StringLiteral limit =
      "A take that would wait for more gradients is an error. An accumulator "
      "without a shape needs an entry that applies a gradient.";
  auto add = [&](StringRef op, StringRef signature, auto lower) -> Rule & {
    return rules.add(op, signature, lower).withHandles();
  };
  add("ConditionalAccumulator", "-> string", makeAccumulator);
  add("AccumulatorApplyGradient", "string, int64, dtype ->", applyDense);
  add("AccumulatorTakeGradient", "string, int32 -> dtype", takeDense)
      .limit(limit);
  add("AccumulatorSetGlobalStep", "string, int64 ->", setStep);
  add("AccumulatorNumAccumulated", "string -> int32", countGradients);

  add("ResourceConditionalAccumulator", "-> resource", makeAccumulator);
  add("ResourceAccumulatorApplyGradient", "resource, int64, dtype ->",
      applyDense);
  add("ResourceAccumulatorTakeGradient", "resource, int32 -> dtype", takeDense)
      .limit(limit);
  add("ResourceAccumulatorSetGlobalStep", "resource, int64 ->", setStep);
  add("ResourceAccumulatorNumAccumulated", "resource -> int32", countGradients);

  add("SparseConditionalAccumulator", "-> string", makeAccumulator);
  add("SparseAccumulatorApplyGradient", "string, int64, int64, dtype, int64 ->",
      applySparse);
  add("SparseAccumulatorTakeGradient",
      "string, int32 -> indices:int64, values:dtype, shape:int64", takeSparse)
      .limit(limit);
}

} // namespace firn
