// Tables that rules build, and pass to the runtime as constants.

#ifndef FIRN_PASSES_LOWER_RULES_TABLEIMAGE_H
#define FIRN_PASSES_LOWER_RULES_TABLEIMAGE_H

#include "dialects/firn/builder/Tensor.h"
#include "runtime/tables/Table.h"

namespace firn {

class TableImage {
public:
  explicit TableImage(const rt::TableHeader &header)
      : table(rt::Table::makeEmpty(header)) {}
  TableImage(const TableImage &) = delete;
  ~TableImage();

  /// The key and the value are as a tensor would hold them; a null value is
  /// zeros. Returns false if the key is there already.
  bool add(const void *key, const void *value);
  /// Makes the keys so far the reserved ones.
  void reserveKeys() { table.reservedCount = table.recordCount; }

  mlir::DenseElementsAttr getBytes() const;

private:
  rt::Table table;
};

/// `width` elements of `type`, which are a vector if `rank` is 1.
rt::TableColumn makeColumn(DType type, int64_t width = 1, int64_t rank = 0);

} // namespace firn

#endif
