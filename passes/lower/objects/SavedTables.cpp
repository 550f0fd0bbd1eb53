// Tells the stages after lowering how the runtime knows each saved table.

#include "passes/lower/objects/SavedTables.h"

#include "dialects/firn/SavedState.h"
#include "passes/lower/objects/SharedResource.h"
#include "passes/lower/rules/Tables.h"

using namespace mlir;

void firn::describeSavedTables(ModuleOp module) {
  auto tables = module->getAttrOfType<ArrayAttr>(savedTablesAttr);
  if (!tables)
    return;
  SmallVector<Attribute> described;
  for (DictionaryAttr table : tables.getAsRange<DictionaryAttr>()) {
    const SharedResource &resource =
        SharedResources::get().lookUp("table", table.getAs<StringAttr>("name"));
    if (const auto *info = std::any_cast<TableInfo>(&resource.info)) {
      NamedAttrList fields(table);
      fields.set("image", info->image);
      described.push_back(fields.getDictionary(module.getContext()));
    }
  }
  module->setAttr(savedTablesAttr,
                  ArrayAttr::get(module.getContext(), described));
}
