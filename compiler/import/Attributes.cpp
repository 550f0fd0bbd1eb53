// Maps each kind of attribute value to a builtin attribute.

#include "compiler/import/Attributes.h"

#include "compiler/import/Constants.h"
#include "compiler/import/Failure.h"
#include "compiler/import/Types.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

namespace {
/// Has one overload for each type that a value or a list's element can have.
struct Converter {
  Builder builder;
  StringRef nodeName;

  Expected<Attribute> convert(const std::string &bytes) {
    return builder.getStringAttr(bytes);
  }
  Expected<Attribute> convert(int64_t i) {
    return builder.getI64IntegerAttr(i);
  }
  Expected<Attribute> convert(float f) { return builder.getF32FloatAttr(f); }
  Expected<Attribute> convert(bool b) { return builder.getBoolAttr(b); }

  /// Protobuf keeps enums as int.
  Expected<Attribute> convert(int dtype) {
    Expected<Type> type = convertDType(builder.getContext(), dtype);
    if (!type)
      return type.takeError();
    return TypeAttr::get(*type);
  }

  Expected<Attribute> convert(const proto::Shape &shape) {
    std::optional<Sizes> sizes = getSizes(shape);
    if (!sizes)
      return builder.getUnitAttr();
    if (Error error = getTensorType(*sizes, builder.getI8Type()).takeError())
      return error;
    return builder.getDenseI64ArrayAttr(*sizes);
  }

  Expected<Attribute> convert(const proto::Tensor &tensor) {
    return convertTensor(builder.getContext(), tensor, nodeName);
  }

  Expected<Attribute> convert(const proto::FunctionRef &function) {
    return FlatSymbolRefAttr::get(builder.getContext(), function.name());
  }

  /// Takes the first of the fields that has elements.
  template <typename Field, typename... Rest>
  Expected<Attribute> convertList(const Field &field, const Rest &...rest) {
    if constexpr (sizeof...(rest) > 0)
      if (field.empty())
        return convertList(rest...);
    SmallVector<Attribute> elements;
    for (const auto &element : field)
      if (Error error = convert(element).moveInto(elements.emplace_back()))
        return error;
    return builder.getArrayAttr(elements);
  }

  Expected<Attribute> convert(const proto::AttrValue &value) {
    switch (value.value_case()) {
    case proto::AttrValue::kS:
      return convert(value.s());
    case proto::AttrValue::kI:
      return convert(value.i());
    case proto::AttrValue::kF:
      return convert(value.f());
    case proto::AttrValue::kB:
      return convert(value.b());
    case proto::AttrValue::kType:
      return convert(static_cast<int>(value.type()));
    case proto::AttrValue::kShape:
      return convert(value.shape());
    case proto::AttrValue::kTensor:
      return convert(value.tensor());
    case proto::AttrValue::kFunc:
      return convert(value.func());
    case proto::AttrValue::kPlaceholder:
      return fail("stands for a function's attribute '{0}', which has no value",
                  value.placeholder());
    // Early graphs write an empty list as no value at all.
    case proto::AttrValue::VALUE_NOT_SET:
    case proto::AttrValue::kList:
      break;
    }
    const proto::AttrValue::List &list = value.list();
    return convertList(list.s(), list.i(), list.f(), list.b(), list.type(),
                       list.shape(), list.tensor(), list.func());
  }
};
} // namespace

static Expected<DictionaryAttr>
convertSelected(const Graph &graph, const Node &node,
                function_ref<bool(StringRef)> isSelected) {
  Converter converter{Builder(graph.getContext()), node.name()};
  NamedAttrList attributes;
  llvm::SmallDenseSet<StringRef, 8> seen;
  // As in any protobuf map, the last value of a key holds.
  for (const proto::Attr &attr : llvm::reverse(node.attr())) {
    if (attr.key().empty() || !isSelected(attr.key()) ||
        !seen.insert(attr.key()).second)
      continue;
    Expected<Attribute> value = converter.convert(attr.value());
    if (!value)
      return about("attribute '" + attr.key() + "'", value.takeError());
    attributes.append(attr.key(), *value);
  }
  return attributes.getDictionary(graph.getContext());
}

Expected<DictionaryAttr> convertAttributes(const Graph &graph,
                                           const Node &node) {
  // Only data says what shape this op gives, so what the graph noted is needed.
  bool needsShapes = node.op() == "ParseTensor";
  return convertSelected(graph, node, [&](StringRef name) {
    return !name.starts_with("_") || (needsShapes && name == "_output_shapes");
  });
}

DictionaryAttr convertSchemaAttributes(const Graph &graph, const Node &node) {
  const tf::Schema *schema = graph.getSchema(node);
  auto isMentioned = [&](StringRef name) {
    return schema && schema->mentions(name);
  };
  return llvm::expectedToOptional(convertSelected(graph, node, isMentioned))
      .value_or(DictionaryAttr::get(graph.getContext()));
}

std::optional<SmallVector<Type>> getOutputDTypes(const Graph &graph,
                                                 const Node &node) {
  const tf::Schema *schema = graph.getSchema(node);
  if (!schema)
    return std::nullopt;
  return llvm::expectedToOptional(
      schema->inferOutputs(convertSchemaAttributes(graph, node), std::nullopt));
}

SmallVector<StringRef, 1> getFunctionAttrNames(const Graph &graph,
                                               const Node &node) {
  SmallVector<StringRef, 1> names;
  for (const proto::Attr &attr : node.attr())
    if (attr.value().has_func() && !attr.key().empty() &&
        !attr.key().starts_with("_") && graph.getSchema(node))
      names.push_back(attr.key());
  return names;
}

} // namespace firn::importer
