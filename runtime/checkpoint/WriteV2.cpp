// Writes the V2 format, which V2.h describes.

#include "runtime/checkpoint/WriteV2.h"

#include "runtime/checkpoint/Messages.h"
#include "runtime/checkpoint/V2.h"
#include "runtime/wire/Protobuf.h"

namespace firn::rt::checkpoint {

/// Returns the checksum that goes on from `crc`.
static uint32_t writeBytes(NewFile &data, firn_string bytes, uint32_t crc) {
  // A chunk is still in the cache when the system copies it.
  constexpr int64_t Chunk = 512 << 10;
  for (int64_t done = 0; done < bytes.size; done += Chunk) {
    int64_t left = bytes.size - done;
    firn_string chunk = {bytes.data + done, left < Chunk ? left : Chunk};
    crc = crc32c(chunk.data, chunk.size, crc);
    data.write(chunk);
  }
  return crc;
}

static uint32_t writeStrings(Job &job, NewFile &data,
                             const firn_string *strings, int64_t count) {
  uint32_t crc = 0;
  Bytes number(job);
  for (int64_t i = 0; i < count; ++i) {
    number.appendVarint(strings[i].size);
    data.write(number);
    number.truncate(0);
    crc = v2::addLength(crc, strings[i].size);
  }
  number.appendFixed(maskCrc(crc));
  crc = writeBytes(data, number, crc);
  for (int64_t i = 0; i < count; ++i)
    crc = writeBytes(data, strings[i], crc);
  return crc;
}

static Bytes startEntry(Job &job, const Item &item, const int64_t *shape) {
  Bytes entry(job);
  appendNumberField(entry, v2::DType, item.dtype);
  appendBytesField(entry, v2::Shape, printShape(job, item.rank, shape));
  return entry;
}

/// Writes the elements, and returns their entry.
static Bytes writeItem(Job &job, const Item &item, NewFile &data) {
  firn_dtype dtype = getSavedType(item.dtype).storage;
  int64_t offset = data.size();
  uint32_t crc =
      dtype == FIRN_STRING
          ? writeStrings(job, data,
                         static_cast<const firn_string *>(item.elements),
                         countElements(item.rank, item.box.sizes))
          : writeBytes(data,
                       {static_cast<const char *>(item.elements),
                        countBytes(dtype, item.rank, item.box.sizes)},
                       0);
  Bytes entry = startEntry(job, item, item.box.sizes);
  appendNumberField(entry, v2::Offset, offset);
  appendNumberField(entry, v2::Size, data.size() - offset);
  entry.appendVarint(makeTag(v2::Checksum, WireType::Fixed32));
  entry.appendFixed(maskCrc(crc));
  return entry;
}

List<Row> writeData(Job &job, List<Item> &items, NewFile &data) {
  sortByKey(items);
  List<Row> rows(job);
  // The header's place.
  rows.push({toText("")});
  for (const Item *item = items.begin();
       item != items.end() && !job.hasFailed();) {
    firn_string key = item->key;
    if (areEqual(item->rank, item->shape, item->box.sizes)) {
      rows.push({key, writeItem(job, *item++, data)});
      continue;
    }
    Bytes whole = startEntry(job, *item, item->shape);
    for (; item != items.end() && !compare(item->key, key); ++item) {
      appendBytesField(whole, v2::Slices,
                       printSlice(job, item->rank, item->box));
      rows.push({makeSliceKey(job, key, item->rank, item->box),
                 writeItem(job, *item, data)});
    }
    rows.push({key, whole});
  }
  sortByKey(rows);
  for (int64_t i = 1; i < rows.size(); ++i)
    if (firn_string key = rows[i].key; !compare(key, rows[i - 1].key))
      job.fail("the model's saver has the key '%.*s' twice", getWidth(key),
               key.data);
  return rows;
}

void writeIndex(Job &job, List<Row> &rows, int shards, NewFile &index) {
  Bytes version(job), header(job), file(job);
  appendNumberField(version, v2::Producer, v2::CurrentVersion);
  appendNumberField(header, v2::Shards, shards);
  appendBytesField(header, v2::Version, version);
  if (job.hasFailed())
    return;
  rows[0].value = header;
  writeTable(job, rows, file);
  index.write(file);
}

} // namespace firn::rt::checkpoint
