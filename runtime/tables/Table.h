// A lookup table that can change. The compiler fills one to make an image, and
// an instance copies that image when it first writes the table.

#ifndef FIRN_RUNTIME_TABLES_TABLE_H
#define FIRN_RUNTIME_TABLES_TABLE_H

#include "runtime/tables/TableView.h"

namespace firn::rt {

/// Owns its arrays once it has made room in them; until then they may be those
/// of an image.
struct Table : TableView {
  static constexpr int64_t MaxRecords = int64_t{1} << 30;
  static constexpr int64_t MaxTextBytes = UINT32_MAX;

  /// `header` gives the columns and the kind.
  static Table makeEmpty(const TableHeader &header);
  void clear(const firn_allocator &allocator);

  /// Makes room for more entries and for the bytes of their strings. Returns
  /// false, with no entry changed, if there is no memory or they are too many.
  bool reserve(const firn_allocator &allocator, int64_t entries, int64_t bytes);
  /// The same for `count` keys and values from tensors.
  bool reserveFor(const firn_allocator &allocator, int64_t count,
                  const void *keys, const void *values);

  // These need a call of `reserve` first.

  /// The record of a key, which is added with a value of zeros if it is new.
  int64_t findOrAdd(const void *given);
  void setValue(int64_t record, const void *given);
  /// The last record takes the place of the removed one.
  void removeSlot(int64_t slot);
  /// Keeps the reserved keys.
  void removeAll();

  int64_t getImageBytes() const;
  void writeImage(char *image) const;

  /// Holds all three arrays.
  char *block;
  int64_t blockBytes, recordCapacity, textCapacity;

private:
  void store(const TableColumn &column, const char *stored, const void *given);
  uint64_t hashRecord(int64_t record) const;
  void setSlot(int64_t slot, uint32_t content);
  void fillSlots();
  /// Calls `visit` with the address of each TextSpan.
  void forEachSpan(auto visit) const;
};

/// The table that `image` begins, as it is now.
TableView viewTable(firn_instance *instance, const TableHeader *image);
/// The same to be written, or null if the call has failed.
Table *openTable(firn_instance *instance, const char *node,
                 const TableHeader *image);

/// Fails the call because `reserve` has failed.
void failToReserve(firn_instance *instance, const char *node);
/// Fails the call with "element <element>: the key <key> <problem>".
[[gnu::cold]] void failOnKey(firn_instance *instance, const char *node,
                             const TableColumn &column, const void *key,
                             int64_t element, const char *problem);
/// These fail the call and return false, if the table has not been filled or if
/// a key is reserved.
bool checkInitialized(firn_instance *instance, const char *node,
                      const TableView &table);
bool checkKeys(firn_instance *instance, const char *node,
               const TableView &table, int64_t count, const void *keys);
/// Gives the strings of `count` keys or values bytes that outlast the next
/// change of their table. Those of an image have them already.
void keepStrings(firn_instance *instance, const char *node,
                 const TableView &table, const TableColumn &column,
                 int64_t count, void *tensor);

int64_t countExportedRows(const TableView &table);
/// Strings point into the table.
void exportRows(const TableView &table, char *keys, char *values);
/// Makes `table` what a mutable one becomes by importing `count` rows. False if
/// there is no memory.
bool prepareImport(const firn_allocator &allocator, const TableView &old,
                   int64_t count, const void *keys, const void *values,
                   Table &table);

/// Adds an entry to a static table. False if its key has another value.
bool addOnce(Table &table, const void *key, const void *value);

} // namespace firn::rt

// The functions that write a table, which the compiler runs too. Each begins
// with the table's image.
extern "C" {
void firn_rt_table_import(firn_instance *instance, const char *node,
                          const firn::rt::TableHeader *image, int64_t count,
                          const void *keys, const void *values);
void firn_rt_table_insert(firn_instance *instance, const char *node,
                          const firn::rt::TableHeader *image, int64_t count,
                          const void *keys, const void *values);
void firn_rt_table_remove(firn_instance *instance, const char *node,
                          const firn::rt::TableHeader *image, int64_t count,
                          const void *keys);
void firn_rt_table_read_file(firn_instance *instance, const char *node,
                             const firn::rt::TableHeader *image,
                             const struct firn_rt_vocabulary *format,
                             const firn_string *name,
                             const firn_string *contents);
}

/// The attributes of InitializeTableFromTextFile.
struct firn_rt_vocabulary {
  /// A column is one of these, or else the number of a field.
  static constexpr int64_t WholeLine = -2, LineNumber = -1;

  int64_t keyColumn, valueColumn;
  /// How many lines to read; -1 for all.
  int64_t size;
  int64_t delimiter, offset;
};

#endif
