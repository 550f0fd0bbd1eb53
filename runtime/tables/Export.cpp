// Writes a table out as keys and values, as TensorFlow reads them back.

#include "runtime/tables/Table.h"
#include "runtime/text/Hashes.h"

namespace firn::rt {

/// TensorFlow's hash of a key of a dense table.
static uint64_t hashForBucket(const TableView &table, const char *stored) {
  const TableColumn &key = table.key;
  uint64_t hash = 0;
  for (int64_t i = 0; i < key.width; ++i) {
    uint64_t next = key.isText()
                        ? hash64(table.getText(stored, i))
                        : key.getInteger(stored + i * key.elementBytes);
    hash =
        key.width == 1
            ? next
            : hash ^ (next + 0x9e3779b97f4a7800 + (hash << 10) + (hash >> 4));
  }
  return hash;
}

int64_t countExportedRows(const TableView &table) {
  if (table.kind != TableKind::Dense)
    return table.getSize();
  return table.countBuckets(table.getSize());
}

/// TensorFlow imports the buckets of a dense table as they are, so each key
/// must lie where its quadratic probing will look.
void exportRows(const TableView &table, char *keys, char *values) {
  int64_t rows = countExportedRows(table);
  int64_t keyBytes = table.key.getGivenBytes();
  int64_t valueBytes = table.value.getGivenBytes();
  bool isDense = table.kind == TableKind::Dense;
  const char *emptyKey = table.getKey(0);
  if (isDense) {
    memset(values, 0, rows * valueBytes);
    for (int64_t row = 0; row < rows; ++row)
      table.load(table.key, emptyKey, keys + row * keyBytes);
  }
  for (int64_t record = table.reservedCount; record < table.recordCount;
       ++record) {
    int64_t row = record;
    if (isDense) {
      row = int64_t(hashForBucket(table, table.getKey(record)) & (rows - 1));
      for (int64_t step = 1;
           !table.matches(table.key, emptyKey, keys + row * keyBytes); ++step)
        row = (row + step) & (rows - 1);
    }
    table.load(table.key, table.getKey(record), keys + row * keyBytes);
    table.load(table.value, table.getValue(record), values + row * valueBytes);
  }
}

extern "C" void firn_rt_table_count_rows(firn_instance *instance,
                                         const char *node,
                                         const TableHeader *image,
                                         int64_t *rows) {
  TableView table = viewTable(instance, image);
  if (checkInitialized(instance, node, table))
    *rows = countExportedRows(table);
}

extern "C" void firn_rt_table_export(firn_instance *instance, const char *node,
                                     const TableHeader *image, char *keys,
                                     char *values) {
  TableView table = viewTable(instance, image);
  exportRows(table, keys, values);
  keepStrings(instance, node, table, table.key, countExportedRows(table), keys);
  keepStrings(instance, node, table, table.value, countExportedRows(table),
              values);
}

} // namespace firn::rt
