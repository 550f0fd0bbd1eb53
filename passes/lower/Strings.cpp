// String constants, and which nodes may handle strings.

#include "passes/lower/Strings.h"

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Elementwise.h"
#include "dialects/tf/TFDialect.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace firn;

static constexpr StringLiteral constantFunction = "firn_rt_string_constant";

bool firn::isString(Type type) {
  return isa<tf::StringType>(getElementTypeOrSelf(type));
}

//===----------------------------------------------------------------------===//
// Constants
//===----------------------------------------------------------------------===//

/// Lies among the weights, so pointers into it stay valid. `constant` would
/// compute a long run of one value into a temporary buffer.
template <typename T> static Tensor storedVector(ArrayRef<T> values) {
  auto type =
      RankedTensorType::get(std::ssize(values), dtype::integer(8 * sizeof(T)));
  return Tensor(ConstantOp::create(TensorBuilder::get(),
                                   DenseElementsAttr::get(type, values)));
}

Tensor firn::stringConstant(DenseStringElementsAttr value) {
  Shape shape(value.getType().getShape());
  bool repeats = value.isSplat() && value.size() > maxSmallElements;
  int64_t count = repeats ? 1 : value.size();
  SmallVector<uint8_t> bytes;
  SmallVector<int64_t> offsets = {0};
  for (int64_t i : llvm::seq(count)) {
    llvm::append_range(bytes,
                       value.getRawStringData()[value.isSplat() ? 0 : i]);
    offsets.push_back(std::ssize(bytes));
  }
  Tensor strings = callRuntime(
      constantFunction,
      {storedVector<uint8_t>(bytes), storedVector<int64_t>(offsets),
       Scalar(count)},
      uninitialized(repeats ? Shape() : shape, value.getElementType()))[0];
  return repeats ? broadcastTo(strings, shape) : strings;
}

static bool isStringConstant(Operation *op) {
  auto call = dyn_cast_if_present<CallOp>(op);
  return call && call.getFunction() == constantFunction;
}

std::optional<SmallVector<std::string>>
firn::getConstantStrings(const Tensor &x, int64_t limit) {
  Operation *call = skipReshapes(x.getValue()).getDefiningOp();
  if (!isStringConstant(call))
    return std::nullopt;
  auto getOperand = [&](unsigned number) {
    return cast<DenseElementsAttr>(
        call->getOperand(number).getDefiningOp<ConstantOp>().getValue());
  };
  auto bytes = getOperand(0).value_begin<uint8_t>();
  auto offsets = getOperand(1).getValues<int64_t>();
  SmallVector<std::string> strings;
  for (int64_t i : llvm::seq(std::min(limit, getOperand(1).size() - 1)))
    strings.emplace_back(bytes + offsets[i], bytes + offsets[i + 1]);
  return strings;
}

void firn::eraseDeadCodeAndStrings(Block &body) {
  eraseDeadCode(body);
  body.walk([](CallOp call) {
    if (isStringConstant(call) && call.use_empty())
      call.erase();
  });
  eraseDeadCode(body);
}

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

Tensor firn::equalStrings(const Tensor &a, const Tensor &b) {
  Shape shape = broadcastShapes(a.getShape(), b.getShape());
  return callRuntime(
      "firn_rt_string_equal",
      {broadcastTo(a, shape), broadcastTo(b, shape), Scalar(product(shape))},
      uninitialized(shape, dtype::boolean()))[0];
}

static StringRef getKind(Operation *op) { return op->getName().stripDialect(); }

bool firn::isFormat(Value value) {
  Operation *source = value.getDefiningOp();
  return source && getKind(source) == "StringFormat";
}

bool firn::checkNoFormats(ValueRange values) {
  if (llvm::none_of(values, isFormat))
    return true;
  refuse("the result of a StringFormat can only be printed");
  return false;
}

bool firn::skipFormat(Operation *op) {
  if (getKind(op) != "Identity" || !isFormat(op->getOperand(0)))
    return getKind(op) == "StringFormat";
  op->replaceAllUsesWith(op->getOperands());
  return true;
}

/// These read strings as messages.
static constexpr StringLiteral printers[] = {"Assert", "Print", "PrintV2"};

/// These move or count elements without looking at them, or compare bytes. Any
/// other rule may take it that elements are numbers.
static constexpr StringLiteral movers[] = {
    // clang-format off
    "BatchToSpace", "BatchToSpaceND", "BroadcastTo", "Cast", "Concat",
    "ConcatV2", "Const", "DebugGradientIdentity", "DeepCopy", "DepthToSpace",
    "DynamicPartition", "DynamicStitch", "Empty", "EnsureShape", "Equal",
    "ExpandDims", "Fill", "Gather", "GatherNd", "GatherV2", "GuaranteeConst",
    "Identity", "IdentityN", "MirrorPad", "NotEqual", "OneHot", "Pack", "Pad",
    "PadV2", "ParallelDynamicStitch", "PlaceholderWithDefault",
    "PreventGradient", "RandomShuffle", "Rank", "Reshape", "Reverse",
    "ReverseSequence", "ReverseV2", "Roll", "Select", "SelectV2", "Shape",
    "ShapeN", "Size", "Slice", "Snapshot", "SpaceToBatch", "SpaceToBatchND",
    "SpaceToDepth", "SparseFillEmptyRows", "SparseToDense", "Split", "SplitV",
    "Squeeze", "StatelessShuffle", "StopGradient", "StridedSlice",
    "TensorScatterUpdate", "TensorStridedSliceUpdate", "Tile", "Transpose",
    "Unpack", "ZerosLike",
    // clang-format on
};

bool firn::checkStrings(Operation *op) {
  if (llvm::none_of(op->getOperandTypes(), isString) &&
      llvm::none_of(op->getResultTypes(), isString))
    return true;
  // Print passes its first input on.
  size_t values = !llvm::is_contained(printers, getKind(op))
                      ? op->getNumOperands()
                      : getKind(op) == "Print";
  if (checkNoFormats(op->getOperands().take_front(values)) &&
      !llvm::is_contained(printers, getKind(op)) &&
      !llvm::is_contained(movers, getKind(op)))
    refuse("is not supported on strings",
           "strings can be moved, printed and tested for equality");
  return !TensorBuilder::get().failed();
}
