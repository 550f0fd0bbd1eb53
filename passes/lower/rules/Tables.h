// What lowering knows of a lookup table.

#ifndef FIRN_PASSES_LOWER_RULES_TABLES_H
#define FIRN_PASSES_LOWER_RULES_TABLES_H

#include "dialects/firn/builder/Tensor.h"
#include "runtime/tables/TableView.h"

namespace firn {

/// The `info` of a SharedResource of the kind "table".
struct TableInfo {
  rt::TableHeader header;
  DType keyType, valueType;
  /// The image of the table with no entries, by which the runtime knows it.
  mlir::DenseElementsAttr image;
  /// Whether the model's initialiser makes it.
  bool isMadeAtStart = false;
};

} // namespace firn

#endif
