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

DType firn::dtype::string() {
  return tf::StringType::get(TensorBuilder::get().getContext());
}

Tensor firn::stringConstant(StringRef text) {
  return stringConstant(DenseStringElementsAttr::get(
      RankedTensorType::get({}, dtype::string()), text));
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
      {constantVector<uint8_t>(bytes), constantVector<int64_t>(offsets),
       Scalar(count)},
      uninitialized(repeats ? Shape() : shape, value.getElementType()))[0];
  return repeats ? broadcastTo(strings, shape) : strings;
}

bool firn::isStringConstant(Operation *op) {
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

Tensor firn::pickConstantStrings(const Tensor &x, const Tensor &offsets) {
  Operation *call = skipReshapes(x.getValue()).getDefiningOp();
  return callRuntime("firn_rt_pick_strings",
                     {Tensor(call->getOperand(0)), Tensor(call->getOperand(1)),
                      offsets, Scalar(offsets.getCount())},
                     uninitialized(offsets.getShape(), x.getType()))[0];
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

bool firn::checkStrings(Operation *op, bool takesStrings) {
  if (!takesStrings && (llvm::any_of(op->getOperandTypes(), isString) ||
                        llvm::any_of(op->getResultTypes(), isString)))
    refuse("is not supported on strings");
  return !TensorBuilder::get().failed();
}
