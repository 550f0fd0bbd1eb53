// The ops that change a table. Each makes room first, so that one that fails
// leaves the table as it was.

#include "runtime/core/OwnedObjects.h"
#include "runtime/tables/Table.h"

namespace firn::rt {

Table *openTable(firn_instance *instance, const char *node,
                 const TableHeader *image) {
  Table *table = getObject<Table>(instance, node, image->number);
  if (table && !table->slots)
    *table = {TableView::ofImage(image)};
  return table;
}

void failToReserve(firn_instance *instance, const char *node) {
  failInNode(instance, FIRN_OUT_OF_MEMORY, node,
             "out of memory for the table, which holds at most 2^30 entries "
             "and 4 GiB of text");
}

bool addOnce(Table &table, const void *key, const void *value) {
  int64_t next = table.recordCount, record = table.findOrAdd(key);
  if (record != next)
    return table.matches(table.value, table.getValue(record), value);
  table.setValue(record, value);
  return true;
}

/// Filling a static table again does nothing, if the sizes agree.
static void initialize(firn_instance *instance, const char *node, Table &table,
                       int64_t count, const void *keys, const void *values) {
  if (!count) {
    failInNode(instance, FIRN_NODE_FAILED, node,
               "a table cannot be initialized with no keys");
    return;
  }
  if (table.isInitialized) {
    if (count != table.getSize())
      failInNode(instance, FIRN_NODE_FAILED, node,
                 "the table was already initialized with different data");
    return;
  }
  if (!table.reserveFor(instance->allocator, count, keys, values))
    return failToReserve(instance, node);
  for (int64_t i = 0; i < count; ++i)
    if (!addOnce(table, table.key.at(keys, i), table.value.at(values, i))) {
      table.removeAll();
      return failOnKey(instance, node, table.key, table.key.at(keys, i), i,
                       "is there already, with a different value");
    }
  table.isInitialized = true;
}

bool prepareImport(const firn_allocator &allocator, const TableView &old,
                   int64_t count, const void *keys, const void *values,
                   Table &table) {
  // The buckets of a dense table are mostly empty, and need no room.
  auto isReserved = [&](int64_t i) {
    return old.reservedCount && old.isReserved(old.find(old.key.at(keys, i)));
  };
  table = {old};
  table.recordCount = table.reservedCount;
  table.buckets = count;
  if (!old.reservedCount && !table.reserveFor(allocator, count, keys, values))
    return false;
  for (int64_t i = 0; i < count; ++i) {
    if (isReserved(i))
      continue;
    const char *key = old.key.at(keys, i), *value = old.value.at(values, i);
    if (!table.reserveFor(allocator, 1, key, value)) {
      table.clear(allocator);
      return false;
    }
    table.setValue(table.findOrAdd(key), value);
  }
  return table.reserve(allocator, 0, 0);
}

} // namespace firn::rt

using namespace firn::rt;

void firn_rt_table_import(firn_instance *instance, const char *node,
                          const TableHeader *image, int64_t count,
                          const void *keys, const void *values) {
  Table *table = openTable(instance, node, image);
  if (!table)
    return;
  if (table->kind == TableKind::Static)
    return initialize(instance, node, *table, count, keys, values);
  Table fresh;
  if (!prepareImport(instance->allocator, *table, count, keys, values, fresh))
    return failToReserve(instance, node);
  table->clear(instance->allocator);
  *table = fresh;
}

void firn_rt_table_insert(firn_instance *instance, const char *node,
                          const TableHeader *image, int64_t count,
                          const void *keys, const void *values) {
  Table *table = openTable(instance, node, image);
  if (!table || !checkKeys(instance, node, *table, count, keys))
    return;
  if (!table->reserveFor(instance->allocator, count, keys, values))
    return failToReserve(instance, node);
  if (table->kind == TableKind::Dense)
    table->buckets = table->countBuckets(table->getSize() + count);
  for (int64_t i = 0; i < count; ++i)
    table->setValue(table->findOrAdd(table->key.at(keys, i)),
                    table->value.at(values, i));
}

void firn_rt_table_remove(firn_instance *instance, const char *node,
                          const TableHeader *image, int64_t count,
                          const void *keys) {
  Table *table = openTable(instance, node, image);
  if (!table || !checkKeys(instance, node, *table, count, keys))
    return;
  if (!table->reserve(instance->allocator, 0, 0))
    return failToReserve(instance, node);
  for (int64_t i = 0; i < count; ++i) {
    const char *key = table->key.at(keys, i);
    if (int64_t slot = table->findSlot(key, table->hashKey(key));
        table->slots[slot])
      table->removeSlot(slot);
  }
}

/// Makes an image the table's contents.
extern "C" void firn_rt_table_open(firn_instance *instance, const char *node,
                                   const TableHeader *image) {
  openTable(instance, node, image);
}

extern "C" void firn_rt_table_reset(firn_instance *instance, const char *,
                                    const TableHeader *image) {
  destroyObject(instance, image->number);
}
