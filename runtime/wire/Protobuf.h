// Reads protobuf's wire format, in place and without a schema.

#ifndef FIRN_RUNTIME_WIRE_PROTOBUF_H
#define FIRN_RUNTIME_WIRE_PROTOBUF_H

#include "firn/runtime.h"

#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

namespace firn::rt {

/// Takes numbers and runs of bytes from the front of some bytes. The first that
/// is cut short or malformed ends them, and from then on everything reads as 0.
class ByteReader {
public:
  ByteReader() = default;
  explicit ByteReader(firn_string bytes)
      : next(bytes.data), end(bytes.data + bytes.size) {}

  bool atEnd() const { return next == end; }
  bool isDamaged() const { return damaged; }
  firn_string rest() const { return {next, end - next}; }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && next != end; shift += 7) {
      auto byte = static_cast<uint8_t>(*next++);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80)
        return value;
    }
    setDamaged();
    return 0;
  }

  firn_string bytes(uint64_t count) {
    if (count > static_cast<uint64_t>(end - next)) {
      setDamaged();
      return {};
    }
    next += count;
    return {next - count, static_cast<int64_t>(count)};
  }

  /// A little-endian number.
  template <typename T> T fixed() {
    T value = 0;
    if (firn_string raw = bytes(sizeof value); raw.size)
      memcpy(&value, raw.data, sizeof value);
    return value;
  }

  void setDamaged() {
    damaged = true;
    next = end;
  }

private:
  const char *next = nullptr, *end = nullptr;
  bool damaged = false;
};

enum class WireType : uint8_t {
  Varint = 0,
  Fixed64 = 1,
  Bytes = 2,
  StartGroup = 3,
  EndGroup = 4,
  Fixed32 = 5,
};

/// What comes before a field's value, as a varint.
inline uint32_t makeTag(uint32_t number, WireType type) {
  return number << 3 | static_cast<uint32_t>(type);
}

struct Field {
  uint32_t number = 0;
  WireType type = WireType::Varint;
  /// Of a varint, or the bits of a fixed-size number. Otherwise 0.
  uint64_t value = 0;
  /// A string, a message or a packed list. Of a number, its own encoding, so
  /// that one element of a repeated field reads as a packed list of one.
  firn_string bytes = {};

  bool is(uint32_t wantedNumber, WireType wantedType) const {
    return number == wantedNumber && type == wantedType;
  }
};

/// The fields of a message, in the order written. Groups are skipped.
///
///     MessageReader message(bytes);
///     for (Field field; message.next(field);)
///       if (field.is(1, WireType::Bytes)) ...
///     if (message.isDamaged()) ...
class MessageReader {
public:
  explicit MessageReader(firn_string bytes) : in(bytes) {}

  bool next(Field &field) {
    int64_t depth = 0;
    while (!in.atEnd() && read(field)) {
      if (field.type == WireType::StartGroup)
        ++depth;
      else if (field.type == WireType::EndGroup && --depth < 0)
        break;
      else if (field.type != WireType::EndGroup && !depth)
        return true;
    }
    if (depth)
      in.setDamaged();
    return false;
  }

  bool isDamaged() const { return in.isDamaged(); }

private:
  bool read(Field &field) {
    uint64_t tag = in.varint();
    field = {static_cast<uint32_t>(tag >> 3), static_cast<WireType>(tag & 7)};
    if (!field.number || tag > UINT32_MAX)
      in.setDamaged();
    const char *start = in.rest().data;
    switch (field.type) {
    case WireType::Bytes:
      field.bytes = in.bytes(in.varint());
      return !in.isDamaged();
    case WireType::Varint:
      field.value = in.varint();
      break;
    case WireType::Fixed64:
      field.value = in.fixed<uint64_t>();
      break;
    case WireType::Fixed32:
      field.value = in.fixed<uint32_t>();
      break;
    case WireType::StartGroup:
    case WireType::EndGroup:
      break;
    default:
      in.setDamaged();
    }
    field.bytes = {start, in.rest().data - start};
    return !in.isDamaged();
  }

  ByteReader in;
};

} // namespace firn::rt

#endif
