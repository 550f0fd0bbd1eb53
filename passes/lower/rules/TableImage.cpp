// Fills a table with the runtime's own code.

#include "passes/lower/rules/TableImage.h"

#include "passes/lower/RuntimeResults.h"
#include "runtime/core/DType.h"
#include "runtime/core/Heap.h"

using namespace mlir;
using namespace firn;

TableImage::~TableImage() { table.clear(rt::Heap); }

bool TableImage::add(const void *key, const void *value) {
  std::vector<char> zeros(table.value.getGivenBytes());
  if (!table.reserveFor(rt::Heap, 1, key, value ? value : zeros.data())) {
    refuse("out of memory");
    return true;
  }
  int64_t next = table.recordCount;
  if (table.findOrAdd(key) != next)
    return false;
  if (value)
    table.setValue(next, value);
  return true;
}

DenseElementsAttr TableImage::getBytes() const {
  std::vector<char> bytes(table.getImageBytes());
  table.writeImage(bytes.data());
  return DenseElementsAttr::get(
      RankedTensorType::get(std::ssize(bytes), dtype::integer(8)),
      ArrayRef(bytes));
}

rt::TableColumn firn::makeColumn(DType type, int64_t width, int64_t rank) {
  auto dtype = firn_dtype(findDTypeCode(type));
  return {dtype, rt::DTypes[dtype].bytes, width, rank};
}
