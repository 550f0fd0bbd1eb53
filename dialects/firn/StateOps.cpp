// Builders and verifiers of the ops on variables.

#include "dialects/firn/StateOps.h"

#include "dialects/tf/TFDialect.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace firn;

bool firn::hasFixedPlace(TensorType type) {
  return type.hasStaticShape() && !isa<tf::StringType>(type.getElementType());
}

SmallVector<StringAttr, 1> firn::getAccessedVariables(Operation *op) {
  if (isa<ReadOp, AssignOp, IncrementOp, IsInitializedOp, ClearOp>(op))
    return {op->getAttrOfType<FlatSymbolRefAttr>("variable").getAttr()};
  if (!isa<OpenOp, CommitOp>(op))
    return {};
  return llvm::map_to_vector<1>(
      op->getAttrOfType<ArrayAttr>("variables"),
      [](Attribute name) { return cast<FlatSymbolRefAttr>(name).getAttr(); });
}

void VariableOp::build(OpBuilder &builder, OperationState &state,
                       StringRef resource, TensorType type) {
  Properties &properties = state.getOrAddProperties<Properties>();
  properties.sym_name = properties.resource = builder.getStringAttr(resource);
  properties.type = TypeAttr::get(type);
}

LogicalResult VariableOp::verify() {
  if (ElementsAttr value = getValueAttr())
    if (value.getElementType() != getType().getElementType() ||
        failed(verifyCompatibleShape(value.getType(), getType())))
      return emitOpError("must have a value of its own type");
  if (getFullShape().value_or(ArrayRef<int64_t>()).size() !=
      getSliceStart().value_or(ArrayRef<int64_t>()).size())
    return emitOpError("needs a start for each size of its full shape");
  return success();
}

void ReadOp::build(OpBuilder &builder, OperationState &state,
                   VariableOp variable) {
  TensorType type = variable.getType();
  build(builder, state, type,
        SmallVector<Type>(type.getNumDynamicDims(), builder.getIndexType()),
        variable.getSymName());
}

void OpenOp::build(OpBuilder &builder, OperationState &state,
                   ArrayAttr variables, Type dtype) {
  Type index = builder.getIndexType();
  build(builder, state, RankedTensorType::get(ShapedType::kDynamic, dtype),
        index, SmallVector<Type>(variables.size(), index), variables);
}

LogicalResult OpenOp::verify() {
  auto getOnlyUser = [](Value value) {
    return value.hasOneUse() ? *value.user_begin() : nullptr;
  };
  Operation *update = getOnlyUser(getVector());
  auto commit =
      isa_and_present<UpdateOp, LaunchOp>(update)
          ? dyn_cast_if_present<CommitOp>(getOnlyUser(update->getResult(0)))
          : nullptr;
  if (!commit || commit.getVariables() != getVariables())
    return emitOpError("must be updated once, and then committed");
  if (getOffsets().size() != getVariables().size())
    return emitOpError("must give an offset for each variable");
  return success();
}

static LogicalResult verifyAccess(Operation *op, SymbolTableCollection &symbols,
                                  function_ref<bool(TensorType)> fits) {
  for (StringAttr name : getAccessedVariables(op)) {
    auto variable = symbols.lookupNearestSymbolFrom<VariableOp>(op, name);
    if (!variable || !fits(variable.getType()))
      return op->emitOpError("must name a variable of its type, not ") << name;
  }
  return success();
}

static LogicalResult verifyParts(Operation *op, SymbolTableCollection &symbols,
                                 Value vector) {
  return verifyAccess(op, symbols, [&](TensorType type) {
    return hasFixedPlace(type) &&
           type.getElementType() == getElementTypeOrSelf(vector);
  });
}

LogicalResult ReadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, [&](TensorType type) {
    return type == getValue().getType() &&
           type.getNumDynamicDims() == getSizes().size();
  });
}

LogicalResult AssignOp::verifySymbolUses(SymbolTableCollection &symbols) {
  RankedTensorType value = getValue().getType();
  return verifyAccess(*this, symbols, [&](TensorType type) {
    return type.getElementType() == value.getElementType() &&
           succeeded(verifyCompatibleShape(type, value));
  });
}

LogicalResult IncrementOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, [&](TensorType type) {
    return type == RankedTensorType::get({}, getAmount().getType());
  });
}

LogicalResult
IsInitializedOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, [](TensorType) { return true; });
}

LogicalResult ClearOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, [](TensorType) { return true; });
}

LogicalResult OpenOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyParts(*this, symbols, getVector());
}

LogicalResult CommitOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyParts(*this, symbols, getVector());
}

#define GET_OP_CLASSES
#include "dialects/firn/StateOps.cpp.inc"
