// Checked access to a node's inputs and attributes.

#include "passes/lower/Node.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace firn;

Node::Node(Operation *op) : op(op) {
  for (Value operand : op->getOperands())
    operands.emplace_back(operand);
}

Tensor Node::input(unsigned number) const {
  if (number < operands.size())
    return operands[number];
  refuse("has no input " + Twine(number));
  return uninitialized({}, dtype::float32());
}

static Tensor refuseRank(const Tensor &x, unsigned number, StringRef relation,
                         int64_t rank) {
  refuse("input " + Twine(number) + " must have rank " + relation +
         Twine(rank) + ", but has the shape " + describe(x.getShape()));
  return uninitialized(Shape(rank, 1), x.getType());
}

Tensor Node::input(unsigned number, int64_t rank) const {
  Tensor x = input(number);
  return x.getRank() == rank ? x : refuseRank(x, number, "", rank);
}

Tensor Node::inputOfRankAtLeast(unsigned number, int64_t rank) const {
  Tensor x = input(number);
  return x.getRank() >= rank ? x : refuseRank(x, number, "at least ", rank);
}

DType Node::getOutputType(unsigned number) const {
  return getElementTypeOrSelf(op->getResult(number));
}

static bool decode(Attribute attribute, int64_t &value) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  if (integer)
    value = integer.getValue().getSExtValue();
  return integer && !isa<BoolAttr>(integer);
}

static bool decode(Attribute attribute, double &value) {
  auto real = dyn_cast<FloatAttr>(attribute);
  if (real)
    value = real.getValueAsDouble();
  return bool(real);
}

template <typename Kind, typename T>
static bool decodeAs(Attribute attribute, T &value) {
  auto typed = dyn_cast<Kind>(attribute);
  if (typed)
    value = typed.getValue();
  return bool(typed);
}

static bool decode(Attribute attribute, bool &value) {
  return decodeAs<BoolAttr>(attribute, value);
}

static bool decode(Attribute attribute, StringRef &value) {
  return decodeAs<StringAttr>(attribute, value);
}

static bool decode(Attribute attribute, DType &value) {
  return decodeAs<TypeAttr>(attribute, value);
}

template <std::derived_from<Attribute> Kind>
static bool decode(Attribute attribute, Kind &value) {
  return bool(value = dyn_cast<Kind>(attribute));
}

template <typename T>
static bool decode(Attribute attribute, SmallVector<T> &values) {
  auto list = dyn_cast<ArrayAttr>(attribute);
  return list && llvm::all_of(list, [&](Attribute element) {
           return decode(element, values.emplace_back());
         });
}

template <typename T> T Node::attr(StringRef name) {
  read.insert(name);
  Attribute attribute = op->getAttr(name);
  T value{};
  if constexpr (std::same_as<T, DType>)
    value = dtype::float32();
  if (!attribute)
    refuse("the attribute '" + name + "' is missing, and has no default");
  else if (!decode(attribute, value))
    refuse("the attribute '" + name + "' holds a value of the wrong kind");
  return value;
}

template int64_t Node::attr(StringRef);
template double Node::attr(StringRef);
template bool Node::attr(StringRef);
template StringRef Node::attr(StringRef);
template DType Node::attr(StringRef);
template Integers Node::attr(StringRef);
template Numbers Node::attr(StringRef);
template SmallVector<StringRef> Node::attr(StringRef);
template SmallVector<DType> Node::attr(StringRef);
template SmallVector<Attribute> Node::attr(StringRef);
template ElementsAttr Node::attr(StringRef);
template Attribute Node::attr(StringRef);

StringRef Node::choice(StringRef name, ArrayRef<StringRef> choices,
                       StringRef otherwise) {
  StringRef value = otherwise.empty() ? attr<StringRef>(name)
                                      : attr<StringRef>(name, otherwise);
  if (llvm::is_contained(choices, value))
    return value;
  refuse("the attribute '" + name + "' is '" + value +
         "', and must be one of " + llvm::join(choices, ", "));
  return choices.front();
}
