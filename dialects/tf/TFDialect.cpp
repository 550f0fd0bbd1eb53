// Registers the `tf` dialect's types and ops, and verifies the ops.

#include "dialects/tf/TFDialect.h"

#include "dialects/tf/DType.h"

#include "mlir/IR/DialectImplementation.h"

using namespace mlir;

MLIR_DEFINE_EXPLICIT_TYPE_ID(firn::tf::TFDialect)
MLIR_DEFINE_EXPLICIT_TYPE_ID(firn::tf::StringType)
MLIR_DEFINE_EXPLICIT_TYPE_ID(firn::tf::ResourceType)
MLIR_DEFINE_EXPLICIT_TYPE_ID(firn::tf::VariantType)

namespace firn::tf {

TFDialect::TFDialect(MLIRContext *context)
    : ExtensibleDialect(getDialectNamespace(), context,
                        TypeID::get<TFDialect>()) {
  addTypes<StringType, ResourceType, VariantType>();
  addControlFlowOps();
}

static LogicalResult verifyOp(Operation *op, const Schema &schema) {
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return op->emitOpError("takes and returns only tensors");

  SmallVector<Type> inputs = getDTypes(op->getOperandTypes());
  auto outputs = schema.inferOutputs(op->getAttrDictionary(), inputs);
  if (!outputs)
    return op->emitOpError(llvm::toString(outputs.takeError()));
  if (*outputs != getDTypes(op->getResultTypes()))
    return op->emitOpError("must return tensors of (") << *outputs << ")";
  return success();
}

void TFDialect::addOp(StringRef name, StringRef signature) {
  auto [entry, isNew] =
      schemas.try_emplace(name, llvm::StringSaver(signatures).save(signature));
  assert(isNew && "an op is defined once");
  registerDynamicOp(DynamicOpDefinition::get(
      name, this,
      [&schema = entry->second](Operation *op) { return verifyOp(op, schema); },
      [](Operation *) { return success(); }));
}

const Schema *TFDialect::getSchema(StringRef name) const {
  auto found = schemas.find(name);
  return found == schemas.end() ? nullptr : &found->second;
}

const Schema *TFDialect::getSchema(Operation *op) {
  auto *dialect = dyn_cast_if_present<TFDialect>(op->getDialect());
  return dialect ? dialect->getSchema(op->getName().stripDialect()) : nullptr;
}

Type TFDialect::parseType(DialectAsmParser &parser) const {
  StringRef name;
  if (parser.parseKeyword(&name))
    return {};
  Type type = parseDTypeName(getContext(), name);
  if (type && &type.getDialect() == this)
    return type;
  parser.emitError(parser.getNameLoc(), "unknown tf type '") << name << "'";
  return {};
}

void TFDialect::printType(Type type, DialectAsmPrinter &printer) const {
  printer << getDTypeName(type);
}

} // namespace firn::tf
