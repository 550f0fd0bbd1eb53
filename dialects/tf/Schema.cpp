// Parses op signatures and resolves them against a node's attributes.

#include "dialects/tf/Schema.h"

#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Expected;

namespace firn::tf {

/// Keeps a damaged count from exhausting memory.
static constexpr int64_t maxCount = 1 << 20;

template <typename... Ts>
static llvm::Error fail(const char *format, Ts &&...values) {
  return llvm::createStringError(llvm::formatv(format, values...).str());
}

static llvm::Error missingAttribute(StringRef name) {
  return fail("attribute '{0}' is missing", name);
}

static SmallVector<Schema::Argument> parseArguments(StringRef list) {
  SmallVector<Schema::Argument> arguments;
  for (StringRef text : llvm::split(list, ',')) {
    text = text.trim();
    if (text.empty())
      continue;
    Schema::Argument &argument = arguments.emplace_back();
    if (text.contains(':'))
      std::tie(argument.name, text) = text.split(':');
    if (text.contains('*'))
      std::tie(argument.count, text) = text.split('*');
    argument.isWritten = text.consume_front("&");
    argument.isRef = argument.isWritten || text.consume_front("?");
    std::tie(argument.type, argument.defaultType) = text.split('=');
  }
  return arguments;
}

Schema::Schema(StringRef signature) : drawsNumbers(signature.contains("~>")) {
  StringRef arrow = drawsNumbers ? "~>" : "->";
  assert(signature.contains(arrow) && "a signature has two sides");
  auto [left, right] = signature.split(arrow);
  inputs = parseArguments(left);
  outputs = parseArguments(right);
}

std::optional<unsigned> Schema::getSeedInput() const {
  for (auto [number, input] : llvm::enumerate(inputs))
    if (input.name == "seed")
      return number;
  return std::nullopt;
}

using Slot = Schema::Slot;

static Expected<int64_t> getCount(const Schema::Argument &argument,
                                  DictionaryAttr attributes) {
  if (argument.count.empty())
    return 1;
  if (!attributes.contains(argument.count))
    return missingAttribute(argument.count);
  auto count = attributes.getAs<IntegerAttr>(argument.count);
  if (!count || count.getValue().ugt(maxCount))
    return fail("attribute '{0}' must be an integer from 0 to {1}",
                argument.count, maxCount);
  return count.getValue().getZExtValue();
}

static Expected<SmallVector<Slot>> expand(ArrayRef<Schema::Argument> arguments,
                                          DictionaryAttr attributes) {
  SmallVector<Slot> slots;
  for (const Schema::Argument &argument : arguments) {
    if (argument.defaultType == "none" &&
        !attributes.contains(argument.count.empty() ? argument.type
                                                    : argument.count))
      continue;
    Expected<int64_t> count = getCount(argument, attributes);
    if (!count)
      return count.takeError();

    Type fixed = parseDTypeName(attributes.getContext(), argument.type);
    Attribute value = attributes.get(argument.type);
    if (fixed || !value) {
      slots.append(*count, {&argument, fixed});
      continue;
    }
    auto list = dyn_cast<ArrayAttr>(value);
    for (Attribute element :
         list &&argument.count.empty() ? list.getValue() : ArrayRef(value)) {
      auto type = dyn_cast<TypeAttr>(element);
      if (!type)
        return fail("attribute '{0}' must be a dtype", argument.type);
      slots.append(*count, {&argument, type.getValue()});
    }
  }
  return slots;
}

Expected<SmallVector<Type>>
Schema::inferOutputs(DictionaryAttr attributes,
                     std::optional<ArrayRef<Type>> inputTypes) const {
  llvm::SmallDenseMap<StringRef, Type> deduced;
  if (inputTypes) {
    auto slots = expand(inputs, attributes);
    if (!slots)
      return slots.takeError();
    if (slots->size() != inputTypes->size())
      return fail("takes {0} input{1}, but has {2}", slots->size(),
                  slots->size() == 1 ? "" : "s", inputTypes->size());
    for (auto [index, slot, actual] : llvm::enumerate(*slots, *inputTypes)) {
      if (slot.argument->isRef && isa<ResourceType>(actual))
        continue;
      Type wanted = slot.type;
      if (!wanted)
        wanted = deduced.try_emplace(slot.argument->type, actual).first->second;
      if (wanted != actual)
        return fail("input {0} is {1}, but must be {2}", index,
                    getDTypeName(actual), getDTypeName(wanted));
    }
  }

  auto slots = expand(outputs, attributes);
  if (!slots)
    return slots.takeError();
  SmallVector<Type> types;
  for (auto [argument, type] : *slots) {
    if (!type)
      type = deduced.lookup(argument->type);
    if (!type)
      type = parseDTypeName(attributes.getContext(), argument->defaultType);
    if (!type)
      return missingAttribute(argument->type);
    types.push_back(type);
  }
  return types;
}

Type Schema::getInputType(DictionaryAttr attributes, size_t index) const {
  auto slots = llvm::expectedToOptional(expand(inputs, attributes));
  if (!slots || index >= slots->size())
    return {};
  auto [argument, type] = (*slots)[index];
  return type ? type
              : parseDTypeName(attributes.getContext(), argument->defaultType);
}

Expected<SmallVector<Slot>> Schema::getInputs(DictionaryAttr attributes) const {
  return expand(inputs, attributes);
}

Expected<SmallVector<Slot>>
Schema::getOutputs(DictionaryAttr attributes) const {
  return expand(outputs, attributes);
}

bool Schema::mentions(StringRef attribute) const {
  return llvm::any_of(llvm::concat<const Argument>(inputs, outputs),
                      [&](const Argument &argument) {
                        return argument.type == attribute ||
                               argument.count == attribute;
                      });
}

} // namespace firn::tf
