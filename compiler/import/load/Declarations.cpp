// A variable becomes a `firn.variable`, and a table's contents constants.

#include "compiler/import/load/Declarations.h"

#include "compiler/import/Constants.h"
#include "compiler/import/Ops.h"
#include "dialects/firn/SavedState.h"
#include "dialects/firn/StateOps.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

Declarations::Declarations(const Graph &graph, SymbolTable &symbols,
                           bool swappable)
    : graph(graph), symbols(symbols), swappable(swappable),
      builder(graph.getContext()) {
  graph.getContext()->loadDialect<FirnDialect>();
}

Error Declarations::addVariable(const Resource &variable,
                                const SavedValue *value) {
  Expected<Type> dtype = convertDType(graph.getContext(), variable.dtype);
  if (!dtype)
    return dtype.takeError();
  TensorType type = UnrankedTensorType::get(*dtype);
  if (variable.sizes)
    if (Error error = getTensorType(*variable.sizes, *dtype).moveInto(type))
      return error;
  auto op = VariableOp::create(builder, graph.getLocation(*variable.node),
                               variable.name, type);
  symbols.insert(op);
  if (value) {
    Expected<ElementsAttr> elements =
        convertSavedValue(graph.getContext(), *value, variable.name);
    if (!elements)
      return elements.takeError();
    op.setValueAttr(*elements);
  }
  if (!variable.getSavedPart())
    return Error::success();

  const SavedPart &part = *variable.getSavedPart();
  op.setKey(part.key);
  op.setSwappable(swappable);
  if (part.slice.empty())
    return Error::success();
  Expected<SavedSlice> slice = SavedSlice::parse(part.slice);
  if (!slice)
    return slice.takeError();
  op.setFullShape(slice->shape);
  op.setSliceStart(slice->starts);
  return Error::success();
}

Error Declarations::addUnused(StringRef key, const SavedValue &value) {
  Expected<ElementsAttr> elements =
      convertSavedValue(graph.getContext(), value, key);
  if (!elements)
    return elements.takeError();
  auto op = VariableOp::create(builder, builder.getUnknownLoc(), key,
                               cast<TensorType>(elements->getShapedType()));
  op.setValueAttr(*elements);
  op.setKey(key);
  symbols.insert(op);
  return Error::success();
}

Error Declarations::add(const Resource &resource, ArrayRef<SavedValue> values,
                        bool isUsed) {
  if (resource.isVariable())
    return resource.restore || !values.empty()
               ? addVariable(resource, values.empty() ? nullptr : values.data())
               : Error::success();
  if (!resource.getSavedPart())
    return Error::success();
  ArrayRef<SavedPart> parts = resource.restore->parts;
  if (!isUsed)
    return joinErrors(addUnused(parts[0].key, values[0]),
                      addUnused(parts[1].key, values[1]));
  savedTables.push_back(builder.getDictionaryAttr(
      {{"name", builder.getStringAttr(resource.name)},
       {"keys", builder.getStringAttr(parts[0].key)},
       {"values", builder.getStringAttr(parts[1].key)}}));
  return Error::success();
}

void Declarations::finish(bool isSaving) {
  if (!isSaving)
    symbols.getOp()->setAttr(restoreOnlyAttr, builder.getUnitAttr());
  if (!savedTables.empty() && (isSaving || swappable))
    symbols.getOp()->setAttr(savedTablesAttr,
                             builder.getArrayAttr(savedTables));
}

Error restoreTable(OpBuilder &builder, const Graph &graph,
                   const Resource &table, Value handle,
                   ArrayRef<SavedValue> values) {
  Location location = graph.getLocation(*table.node);
  SmallVector<Value> operands = {handle};
  for (const SavedValue &value : values) {
    Expected<ElementsAttr> elements =
        convertSavedValue(graph.getContext(), value, table.name);
    if (!elements)
      return elements.takeError();
    operands.push_back(createConst(builder, location, *elements));
  }
  bool isRef = !StringRef(table.node->op()).ends_with("V2");
  return createOp(builder, location,
                  isRef ? "LookupTableImport" : "LookupTableImportV2", operands)
      .takeError();
}

} // namespace firn::importer
