// The memory of a table, and changes to single entries.

#include "runtime/tables/Table.h"

namespace firn::rt {

static constexpr uint32_t NoSlots[1] = {};

Table Table::makeEmpty(const TableHeader &header) {
  Table table = {{header, NoSlots, nullptr, nullptr}};
  table.slotCount = 1;
  table.recordCount = table.reservedCount = table.textBytes = 0;
  return table;
}

void Table::clear(const firn_allocator &allocator) {
  if (block)
    allocator.release(allocator.context, block, blockBytes);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void Table::forEachSpan(auto visit) const {
  auto visitAll = [&](const TableColumn &column, const char *stored) {
    for (int64_t i = 0; column.isText() && i < column.width; ++i)
      visit(stored + i * sizeof(TextSpan));
  };
  for (int64_t record = 0; record < recordCount; ++record) {
    visitAll(key, getKey(record));
    visitAll(value, getValue(record));
  }
}

/// Everything moves to a new block, and the strings that were removed or
/// overwritten stay behind. The new text has room for a byte for each entry,
/// which pays for the next move.
bool Table::reserve(const firn_allocator &allocator, int64_t entries,
                    int64_t bytes) {
  if (block && entries <= recordCapacity - recordCount &&
      bytes <= textCapacity - textBytes)
    return true;
  int64_t live = 0;
  forEachSpan([&](const char *span) { live += getText(span).size; });
  if (entries > MaxRecords - recordCount || bytes > MaxTextBytes - live)
    return false;

  Table old = *this;
  int64_t slotsWanted = 2;
  while (slotsWanted < 2 * (recordCount + entries))
    slotsWanted *= 2;
  int64_t textWanted =
      __builtin_elementwise_min(2 * live + bytes + slotsWanted, MaxTextBytes);
  int64_t slotBytes = slotsWanted * int64_t{sizeof *slots};
  int64_t recordBytes = 0;
  if (__builtin_mul_overflow(slotsWanted / 2, getRecordBytes(), &recordBytes) ||
      recordBytes > INT64_MAX / 2)
    return false;
  int64_t total = slotBytes + recordBytes + textWanted;
  auto *fresh =
      static_cast<char *>(allocator.allocate(allocator.context, total));
  if (!fresh)
    return false;

  block = fresh;
  blockBytes = total;
  slotCount = slotsWanted;
  recordCapacity = slotsWanted / 2;
  textCapacity = textWanted;
  textBytes = 0;
  slots = reinterpret_cast<uint32_t *>(block);
  records = block + slotBytes;
  text = records + recordBytes;
  copyTo(block + slotBytes, {old.records, recordCount * getRecordBytes()});
  forEachSpan([&](const char *span) {
    Text string = old.getText(span);
    store({FIRN_STRING, sizeof(Text), 1}, span, &string);
  });
  fillSlots();
  old.clear(allocator);
  return true;
}

bool Table::reserveFor(const firn_allocator &allocator, int64_t count,
                       const void *keys, const void *values) {
  int64_t bytes = 0;
  auto add = [&](const TableColumn &column, const void *given) {
    for (int64_t i = 0;
         column.isText() && i < count * column.width && bytes <= MaxTextBytes;
         ++i)
      bytes += static_cast<const Text *>(given)[i].size;
  };
  add(key, keys);
  add(value, values);
  return reserve(allocator, count, bytes);
}

int64_t Table::getImageBytes() const {
  return int64_t(sizeof(TableHeader) + slotCount * sizeof *slots) +
         recordCount * getRecordBytes() + textBytes;
}

void Table::writeImage(char *image) const {
  const TableHeader &header = *this;
  image =
      copyTo(image, {reinterpret_cast<const char *>(&header), sizeof header});
  image = copyTo(image, {reinterpret_cast<const char *>(slots),
                         slotCount * int64_t{sizeof *slots}});
  image = copyTo(image, {records, recordCount * getRecordBytes()});
  copyTo(image, {text, textBytes});
}

//===----------------------------------------------------------------------===//
// Entries. All arrays lie in `block` by now, and so may be written.
//===----------------------------------------------------------------------===//

void Table::store(const TableColumn &column, const char *stored,
                  const void *given) {
  char *place = block + (stored - block);
  if (!column.isText()) {
    copyTo(place, {column.at(given, 0), column.getGivenBytes()});
    return;
  }
  for (int64_t i = 0; i < column.width; ++i) {
    Text string = static_cast<const Text *>(given)[i];
    TextSpan span = {uint32_t(textBytes), uint32_t(string.size)};
    memcpy(place + i * sizeof span, &span, sizeof span);
    copyTo(block + (text - block) + textBytes, string);
    textBytes += string.size;
  }
}

void Table::setSlot(int64_t slot, uint32_t content) {
  reinterpret_cast<uint32_t *>(block)[slot] = content;
}

uint64_t Table::hashRecord(int64_t record) const {
  if (!key.isText())
    return hashKey(getKey(record));
  uint64_t hash = 0;
  for (int64_t i = 0; i < key.width; ++i)
    hash = hashBytes(getText(getKey(record), i), hash);
  return hash;
}

void Table::fillSlots() {
  memset(block, 0, slotCount * sizeof *slots);
  for (int64_t record = 0; record < recordCount; ++record) {
    uint64_t hash = hashRecord(record);
    uint32_t slot = hash & getMask();
    while (slots[slot])
      slot = (slot + 1) & getMask();
    setSlot(slot, getTag(hash) | (record + 1));
  }
}

int64_t Table::findOrAdd(const void *given) {
  uint64_t hash = hashKey(given);
  int64_t slot = findSlot(given, hash);
  if (slots[slot])
    return getRecord(slot);
  int64_t record = recordCount++;
  setSlot(slot, getTag(hash) | (record + 1));
  memset(block + (getKey(record) - block), 0, getRecordBytes());
  store(key, getKey(record), given);
  return record;
}

void Table::setValue(int64_t record, const void *given) {
  store(value, getValue(record), given);
}

void Table::removeSlot(int64_t hole) {
  int64_t record = getRecord(hole), last = --recordCount;
  // Each later slot of the run moves into the hole, unless its home is past it.
  for (uint32_t slot = (hole + 1) & getMask(); slots[slot];
       slot = (slot + 1) & getMask())
    if (((slot - hashRecord(getRecord(slot))) & getMask()) >=
        ((slot - hole) & getMask())) {
      setSlot(hole, slots[slot]);
      hole = slot;
    }
  setSlot(hole, 0);
  if (record == last)
    return;

  uint64_t hash = hashRecord(last);
  uint32_t slot = hash & getMask();
  while (getRecord(slot) != last)
    slot = (slot + 1) & getMask();
  setSlot(slot, getTag(hash) | (record + 1));
  memcpy(block + (getKey(record) - block), getKey(last), getRecordBytes());
}

void Table::removeAll() {
  recordCount = reservedCount;
  fillSlots();
}

} // namespace firn::rt
