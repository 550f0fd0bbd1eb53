// Builds ops from their schemas.

#include "compiler/import/Ops.h"

#include "compiler/import/Failure.h"
#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/DType.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

SmallVector<Type> getDTypes(TypeRange tensors) {
  return llvm::map_to_vector(
      tensors, [](Type type) { return getElementTypeOrSelf(type); });
}

std::string formatDTypes(TypeRange tensors) {
  auto names = llvm::map_to_vector(getDTypes(tensors), tf::getDTypeName);
  return "(" + llvm::join(names, ", ") + ")";
}

static Expected<Type> getConstType(DictionaryAttr attributes, Type dtype) {
  auto value = attributes.getAs<ElementsAttr>("value");
  if (!value)
    return fail("attribute 'value' must be a tensor");
  if (value.getElementType() != dtype)
    return fail("its value is {0}, but its dtype is {1}",
                tf::getDTypeName(value.getElementType()),
                tf::getDTypeName(dtype));
  return value.getShapedType();
}

Expected<Operation *> createOp(OpBuilder &builder, Location location,
                               StringRef name, ValueRange operands,
                               ArrayRef<NamedAttribute> attributes) {
  const tf::Schema *schema =
      builder.getContext()->getLoadedDialect<tf::TFDialect>()->getSchema(name);
  if (!schema)
    return fail("op {0} is not supported", name);
  DictionaryAttr dictionary = builder.getDictionaryAttr(attributes);
  auto dtypes = schema->inferOutputs(dictionary, getDTypes(operands));
  if (!dtypes)
    return dtypes.takeError();

  OperationState state(location, ("tf." + name).str(), operands,
                       tf::getUnrankedTypes(*dtypes));
  state.attributes = dictionary;
  if (name == "Const")
    if (Error error = getConstType(dictionary, dtypes->front())
                          .moveInto(state.types.front()))
      return error;
  return builder.create(state);
}

Value createConst(OpBuilder &builder, Location location, ElementsAttr value) {
  NamedAttribute attributes[] = {
      {"dtype", TypeAttr::get(value.getElementType())}, {"value", value}};
  return cantFail(createOp(builder, location, "Const", {}, attributes))
      ->getResult(0);
}

Value createText(OpBuilder &builder, Location location, StringRef text) {
  auto type = RankedTensorType::get({}, builder.getType<tf::StringType>());
  return createConst(builder, location, DenseElementsAttr::get(type, text));
}

Value createScalar(OpBuilder &builder, Location location, Type dtype,
                   double value) {
  Attribute element =
      isa<FloatType>(dtype)
          ? Attribute(FloatAttr::get(dtype, value))
          : IntegerAttr::get(dtype, static_cast<int64_t>(value));
  return createConst(
      builder, location,
      DenseElementsAttr::get(RankedTensorType::get({}, dtype), element));
}

} // namespace firn::importer
