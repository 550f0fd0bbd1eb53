// Saves and restores mutable lookup tables, each as its keys and its values.

#include "runtime/checkpoint/Reader.h"
#include "runtime/checkpoint/Saver.h"
#include "runtime/checkpoint/WriteV2.h"
#include "runtime/tables/Table.h"

namespace firn::rt::checkpoint {

/// A dense table's buckets are a matrix even if it holds scalars.
static int64_t getRank(const TableView &table, const TableColumn &column) {
  return table.kind == TableKind::Dense ? 2 : 1 + column.rank;
}

/// Adds an item for a column, and returns the room for its elements.
static char *addColumn(Job &job, const TableView &table,
                       const TableColumn &column, const char *key,
                       List<Item> &items) {
  int64_t rows = countExportedRows(table);
  int64_t *shape = job.allocate<int64_t>(2);
  char *elements = job.allocate<char>(rows * column.getGivenBytes());
  if (job.hasFailed())
    return nullptr;
  shape[0] = rows;
  shape[1] = column.width;
  items.push({toText(key),
              findSavedType(column.dtype),
              getRank(table, column),
              shape,
              {nullptr, shape},
              elements});
  return elements;
}

/// `rows` is set by the first column, and checked for the second.
static const void *readColumn(Job &job, Reader &reader,
                              const TableColumn &column, const char *key,
                              int64_t &rows) {
  const Entry *entry = reader.find(toText(key));
  if (!entry) {
    job.fail("the checkpoint '%s' has no '%.400s', for a table",
             reader.getPrefix(), key);
    return nullptr;
  }
  if (entry->dtype != findSavedType(column.dtype) || entry->rank < 1 ||
      entry->rank > 2 || (rows >= 0 && rows != entry->shape[0]) ||
      countElements(entry->rank - 1, entry->shape + 1) != column.width) {
    job.fail("'%.400s' in '%s' does not fit its table in dtype or shape", key,
             reader.getPrefix());
    return nullptr;
  }
  rows = entry->shape[0];
  return reader.read(*entry, {nullptr, entry->shape});
}

namespace {
struct Replacement {
  Table *table;
  Table fresh;
};
} // namespace

static bool prepare(firn_instance *instance, Job &job, Reader &reader,
                    const SavedTable &saved, Replacement &replacement) {
  Table *table = openTable(instance, saved.keysKey, saved.image);
  if (!table)
    return job.failForMemory();
  int64_t rows = -1;
  const void *keys = readColumn(job, reader, table->key, saved.keysKey, rows);
  const void *values =
      readColumn(job, reader, table->value, saved.valuesKey, rows);
  replacement.table = table;
  return keys && values &&
         (prepareImport(instance->allocator, *table, rows, keys, values,
                        replacement.fresh) ||
          job.failForMemory());
}

} // namespace firn::rt::checkpoint

using namespace firn::rt;
using namespace firn::rt::checkpoint;

bool firn_rt_save_tables(firn_instance *instance, Job &job, List<Item> &items) {
  for (int64_t i = 0; i < firn_rt_saver.tables.count; ++i) {
    const SavedTable &saved = firn_rt_saver.tables.tables[i];
    TableView table = viewTable(instance, saved.image);
    char *keys = addColumn(job, table, table.key, saved.keysKey, items);
    char *values = addColumn(job, table, table.value, saved.valuesKey, items);
    if (job.hasFailed())
      return false;
    exportRows(table, keys, values);
  }
  return true;
}

bool firn_rt_restore_tables(firn_instance *instance, Job &job, Reader &reader) {
  const TableSaver &saver = firn_rt_saver.tables;
  auto *replacements = job.allocate<Replacement>(saver.count);
  int64_t ready = 0;
  while (
      replacements && ready < saver.count &&
      prepare(instance, job, reader, saver.tables[ready], replacements[ready]))
    ++ready;
  bool isComplete = ready == saver.count;
  for (int64_t i = 0; i < ready; ++i) {
    auto &[table, fresh] = replacements[i];
    (isComplete ? *table : fresh).clear(instance->allocator);
    if (isComplete)
      *table = fresh;
  }
  return isComplete;
}
