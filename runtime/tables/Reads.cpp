// Looks keys up in a table, and counts them.

#include "runtime/core/OwnedObjects.h"
#include "runtime/core/Parallel.h"
#include "runtime/tables/Table.h"
#include "runtime/text/Arena.h"

#include <inttypes.h>
#include <stdio.h>

namespace firn::rt {

TableView viewTable(firn_instance *instance, const TableHeader *image) {
  const Table *table = findObject<Table>(instance, image->number);
  return table ? TableView(*table) : TableView::ofImage(image);
}

void failOnKey(firn_instance *instance, const char *node,
               const TableColumn &column, const void *key, int64_t element,
               const char *problem) {
  Quoted shown(column.isText() ? *static_cast<const Text *>(key) : Text{});
  if (!column.isText())
    snprintf(shown.text, sizeof shown.text, "%" PRId64, column.getInteger(key));
  failOnElement(instance, node, element, "the key %s %s", shown.text, problem);
}

bool checkInitialized(firn_instance *instance, const char *node,
                      const TableView &table) {
  if (!table.isInitialized)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "the table is not initialized; first call an entry that runs "
               "its initializer, or compile with --initialize");
  return table.isInitialized;
}

bool checkKeys(firn_instance *instance, const char *node,
               const TableView &table, int64_t count, const void *keys) {
  for (int64_t i = 0; table.reservedCount && i < count; ++i)
    for (int64_t record = 0; record < table.reservedCount; ++record)
      if (table.matches(table.key, table.getKey(record),
                        table.key.at(keys, i))) {
        failOnKey(instance, node, table.key, table.key.at(keys, i), i,
                  record ? "is the table's deleted_key, and cannot be used"
                         : "is the table's empty_key, and cannot be used");
        return false;
      }
  return true;
}

void keepStrings(firn_instance *instance, const char *node,
                 const TableView &table, const TableColumn &column,
                 int64_t count, void *tensor) {
  const Table *owner = findObject<Table>(instance, table.number);
  if (!column.isText() || !owner || !owner->block)
    return;
  auto *strings = static_cast<Text *>(tensor);
  for (int64_t i = 0; i < count * column.width; ++i)
    strings[i] = copyText(instance, node, strings[i]);
}

namespace {
struct Lookup {
  const void *keys, *defaults;
  /// 1 if each key has a default of its own, and else 0.
  int64_t defaultStep;
  char *values;

  /// The slots of a group of keys are fetched together, so that a table that
  /// is larger than the cache waits for memory once for all of them.
  [[gnu::always_inline]] void run(const TableView &table, int64_t begin,
                                  int64_t end) const {
    constexpr int64_t Group = 16;
    int64_t bytes = table.value.getGivenBytes();
    for (; begin < end; begin += Group) {
      int64_t count = __builtin_elementwise_min(Group, end - begin);
      uint64_t hashes[Group];
      for (int64_t i = 0; i < count; ++i) {
        hashes[i] = table.hashKey(table.key.at(keys, begin + i));
        __builtin_prefetch(table.slots + (hashes[i] & table.getMask()));
      }
      for (int64_t i = 0, at = begin; i < count; ++i, ++at) {
        int64_t record =
            table.getRecord(table.findSlot(table.key.at(keys, at), hashes[i]));
        if (record == TableView::Missing)
          copyTo(values + at * bytes,
                 {table.value.at(defaults, at * defaultStep), bytes});
        else
          table.load(table.value, table.getValue(record), values + at * bytes);
      }
    }
  }
};
} // namespace

/// With the common kinds of key as constants, hashing and comparing have no
/// loops.
static void lookUp(TableView table, const Lookup &lookup, int64_t begin,
                   int64_t end) {
  if (table.key.width == 1 && table.key.isText()) {
    table.key = {FIRN_STRING, sizeof(Text), 1};
    lookup.run(table, begin, end);
  } else if (table.key.width == 1 && table.key.dtype == FIRN_INT64) {
    table.key = {FIRN_INT64, sizeof(int64_t), 1};
    lookup.run(table, begin, end);
  } else {
    lookup.run(table, begin, end);
  }
}

extern "C" void firn_rt_table_find(firn_instance *instance, const char *node,
                                   const TableHeader *image, int64_t count,
                                   const void *keys, const void *defaults,
                                   int64_t defaultStep, char *values) {
  constexpr int64_t CyclesPerKey = 40;
  TableView table = viewTable(instance, image);
  if (!checkInitialized(instance, node, table) ||
      !checkKeys(instance, node, table, count, keys))
    return;
  Lookup lookup = {keys, defaults, defaultStep, values};
  parallelFor(
      instance, count, count * CyclesPerKey,
      [&](int64_t begin, int64_t end) { lookUp(table, lookup, begin, end); });
  keepStrings(instance, node, table, table.value, count, values);
}

extern "C" void firn_rt_table_size(firn_instance *instance, const char *,
                                   const TableHeader *image, int64_t *size) {
  *size = viewTable(instance, image).getSize();
}

} // namespace firn::rt
