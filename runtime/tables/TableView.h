// Reads a lookup table. Nothing in a table is a pointer, so the compiler can
// write one into read-only data: an image, which is the header and then the
// slots, the records and the text.

#ifndef FIRN_RUNTIME_TABLES_TABLEVIEW_H
#define FIRN_RUNTIME_TABLES_TABLEVIEW_H

#include "runtime/text/Text.h"

namespace firn::rt {

/// Where a string lies in a table's text.
struct TextSpan {
  uint32_t offset, size;
};

/// The keys of a table, or its values. Each is `width` elements.
struct TableColumn {
  bool isText() const { return dtype == FIRN_STRING; }
  /// Of one key or value, as a tensor holds it and as a record does.
  int64_t getGivenBytes() const { return width * elementBytes; }
  int64_t getStoredBytes() const {
    return isText() ? width * int64_t{sizeof(TextSpan)} : getGivenBytes();
  }
  const char *at(const void *tensor, int64_t index) const {
    return static_cast<const char *>(tensor) + index * getGivenBytes();
  }
  /// For an element of int32 or int64.
  int64_t getInteger(const void *element) const {
    auto load = [&](auto number) -> int64_t {
      memcpy(&number, element, sizeof number);
      return number;
    };
    return dtype == FIRN_INT32 ? load(int32_t{}) : load(int64_t{});
  }

  firn_dtype dtype;
  int32_t elementBytes;
  int64_t width;
  /// 0 or 1.
  int64_t rank;
};

enum class TableKind : uint8_t {
  /// HashTable, which is filled once.
  Static,
  Mutable,
  /// MutableDenseHashTable, which exports its buckets.
  Dense,
};

struct TableHeader {
  int64_t getRecordBytes() const {
    return key.getStoredBytes() + value.getStoredBytes();
  }
  int64_t getSize() const { return recordCount - reservedCount; }
  bool isReserved(int64_t record) const {
    return record >= 0 && record < reservedCount;
  }
  /// How many buckets a dense table has once it has grown to hold `entries`.
  int64_t countBuckets(int64_t entries) const {
    int64_t count = 4;
    while (count < buckets || count <= entries ||
           (count < INT64_MAX / 2 && float(entries) > float(count) * maxLoad))
      count *= 2;
    return count;
  }

  /// Among the objects of an instance.
  int64_t number;
  TableColumn key, value;
  /// The first records hold the keys that a dense table forbids: its empty key,
  /// and its deleted key if it has one.
  int64_t reservedCount;
  int64_t recordCount, textBytes;
  /// A power of two, and more than the records.
  int64_t slotCount;
  /// Of a dense table: the buckets that TensorFlow would have, and how full.
  int64_t buckets;
  float maxLoad;
  TableKind kind;
  bool isInitialized;
  /// Equal tables have equal bytes, so there is no padding.
  uint16_t unused;
};

struct TableView : TableHeader {
  static constexpr int64_t Missing = -1;

  static TableView ofImage(const TableHeader *image) {
    const auto *slots = reinterpret_cast<const uint32_t *>(image + 1);
    const auto *records =
        reinterpret_cast<const char *>(slots + image->slotCount);
    return {*image, slots, records,
            records + image->recordCount * image->getRecordBytes()};
  }

  const char *getKey(int64_t record) const {
    return records + record * getRecordBytes();
  }
  const char *getValue(int64_t record) const {
    return getKey(record) + key.getStoredBytes();
  }
  /// One of the strings of a stored key or value.
  Text getText(const char *stored, int64_t element = 0) const {
    TextSpan span;
    memcpy(&span, stored + element * sizeof span, sizeof span);
    return {text + span.offset, span.size};
  }

  /// Copies a stored key or value to a tensor. Strings point into the table.
  void load(const TableColumn &column, const char *stored, char *to) const {
    if (!column.isText())
      copyTo(to, {stored, column.getGivenBytes()});
    for (int64_t i = 0; column.isText() && i < column.width; ++i)
      reinterpret_cast<Text *>(to)[i] = getText(stored, i);
  }

  /// Whether a stored key or value equals one from a tensor, bit for bit.
  [[gnu::always_inline]] bool matches(const TableColumn &column,
                                      const char *stored,
                                      const void *given) const {
    if (!column.isText())
      return memcmp(stored, given, column.getGivenBytes()) == 0;
    for (int64_t i = 0; i < column.width; ++i)
      if (!areEqual(getText(stored, i), static_cast<const Text *>(given)[i]))
        return false;
    return true;
  }

  /// Linear probing. A slot is 0 if it is free. Otherwise the bits that index
  /// slots hold its record's number plus one, and the rest a part of its hash.
  uint32_t getMask() const { return uint32_t(slotCount - 1); }
  int64_t getRecord(int64_t slot) const {
    return int64_t{slots[slot] & getMask()} - 1;
  }
  uint32_t getTag(uint64_t hash) const { return hash >> 32 & ~getMask(); }

  /// The slot of a key from a tensor, or else the free one where it would go.
  [[gnu::always_inline]] int64_t findSlot(const void *given,
                                          uint64_t hash) const {
    for (uint32_t slot = hash & getMask();; slot = (slot + 1) & getMask())
      if (!slots[slot] || ((slots[slot] & ~getMask()) == getTag(hash) &&
                           matches(key, getKey(getRecord(slot)), given)))
        return slot;
  }
  /// The record of a key, or `Missing`.
  [[gnu::always_inline]] int64_t find(const void *given) const {
    return getRecord(findSlot(given, hashKey(given)));
  }

  [[gnu::always_inline]] uint64_t hashKey(const void *given) const {
    if (!key.isText())
      return hashBytes({key.at(given, 0), key.getGivenBytes()}, 0);
    uint64_t hash = 0;
    for (int64_t i = 0; i < key.width; ++i)
      hash = hashBytes(static_cast<const Text *>(given)[i], hash);
    return hash;
  }
  /// Keys are mostly words, which take two overlapping loads and no loop.
  [[gnu::always_inline]] static uint64_t hashBytes(Text bytes, uint64_t hash) {
    auto fold = [](uint64_t x) {
      constexpr uint64_t GoldenRatio = 0x9e3779b97f4a7c15;
      __uint128_t product = __uint128_t{x} * GoldenRatio;
      return uint64_t(product) ^ uint64_t(product >> 64);
    };
    auto load = [&]<typename T>(int64_t offset, T word) -> uint64_t {
      memcpy(&word, bytes.data + offset, sizeof word);
      return word;
    };
    int64_t size = bytes.size;
    hash = fold(hash + size);
    for (int64_t offset = 0; offset + 8 < size; offset += 8)
      hash = fold(hash ^ load(offset, uint64_t{}));
    if (size >= 8)
      hash ^= load(size - 8, uint64_t{});
    else if (size >= 4)
      hash ^= load(0, uint32_t{}) | load(size - 4, uint32_t{}) << 32;
    else if (size)
      hash ^= load(0, uint8_t{}) | load(size / 2, uint8_t{}) << 8 |
              load(size - 1, uint8_t{}) << 16;
    return fold(fold(hash));
  }

  const uint32_t *slots;
  /// A key and then a value for each entry, with no alignment.
  const char *records;
  const char *text;
};

} // namespace firn::rt

#endif
