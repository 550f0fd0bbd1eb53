// Writes NumPy's .npz format: a ZIP archive of .npy files. They are stored
// uncompressed and always as ZIP64, so that no size is a special case.

#include "compiler/checkpoint/Npz.h"

#include "runtime/checkpoint/Types.h"
#include "runtime/main/Npy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace firn {
namespace {

enum Signature : uint32_t {
  LocalHeader = 0x04034b50,
  DataDescriptor = 0x08074b50,
  DirectoryHeader = 0x02014b50,
  Zip64End = 0x06064b50,
  Zip64Locator = 0x07064b50,
  End = 0x06054b50,
};

constexpr uint16_t Zip64Version = 45, Zip64Field = 1;
/// In place of a number that a ZIP64 field or record holds.
constexpr uint32_t Elsewhere = UINT32_MAX;

/// The width of each number is that of its type.
template <typename... T> void put(raw_ostream &out, T... numbers) {
  (support::endian::write(out, numbers, endianness::little), ...);
}

} // namespace

/// What a member's header and its entry in the directory share.
void NpzWriter::writeCommonFields(const Member &member) {
  constexpr uint16_t SizesFollowData = 1 << 3, Utf8Name = 1 << 11;
  constexpr uint16_t Stored = 0, Midnight = 0, January1980 = 0x21;
  put(out, Zip64Version,
      uint16_t(SizesFollowData | (json::isUTF8(member.name) ? Utf8Name : 0)),
      Stored, Midnight, January1980, member.crc, Elsewhere, Elsewhere,
      uint16_t(member.name.size()));
}

Error NpzWriter::add(StringRef name, const SavedValue &value) {
  Member member = {(name + ".npy").str(), out.tell() - start};
  if (member.name.size() > UINT16_MAX || value.shape.size() > FIRN_MAX_RANK)
    return createStringError("the name of '" + name +
                             "' is too long, or its rank too high, for .npz");
  put(out, uint32_t(LocalHeader));
  writeCommonFields(member);
  put(out, uint16_t(20));
  out << member.name;
  put(out, Zip64Field, uint16_t(16), uint64_t(0), uint64_t(0));

  firn_dtype dtype = rt::checkpoint::getSavedType(value.dtype).storage;
  std::vector<firn_string> strings;
  for (StringRef string : value.strings)
    strings.push_back({string.data(), static_cast<int64_t>(string.size())});
  firn_tensor tensor = {const_cast<char *>(value.bytes.data()),
                        std::ssize(value.shape)};
  if (dtype == FIRN_STRING)
    tensor.data = strings.data();
  copy(value.shape, tensor.shape);

  auto forward = [&](StringRef bytes) {
    member.crc = crc32(member.crc, arrayRefFromStringRef(bytes));
    member.size += bytes.size();
    out << bytes;
  };
  auto write = [](void *closure, const char *data, size_t size) -> ssize_t {
    (*static_cast<decltype(forward) *>(closure))({data, size});
    return static_cast<ssize_t>(size);
  };
  FILE *file = fopencookie(&forward, "w", {.write = write});
  if (!file)
    return errorCodeToError(errnoAsErrorCode());
  rt::writeNpy(file, dtype, tensor);
  fclose(file);

  put(out, uint32_t(DataDescriptor), member.crc, member.size, member.size);
  members.push_back(std::move(member));
  return Error::success();
}

void NpzWriter::finish() {
  uint64_t directory = out.tell() - start, count = members.size();
  for (const Member &member : members) {
    put(out, uint32_t(DirectoryHeader), Zip64Version);
    writeCommonFields(member);
    // After the extra field's length: no comment, disk 0 and no attributes.
    put(out, uint16_t(28), uint16_t(0), uint64_t(0), Elsewhere);
    out << member.name;
    put(out, Zip64Field, uint16_t(24), member.size, member.size, member.offset);
  }
  uint64_t end = out.tell() - start;
  // NumPy knows an empty archive by its starting with the last record.
  if (count) {
    put(out, uint32_t(Zip64End), uint64_t(44), Zip64Version, Zip64Version,
        uint64_t(0), count, count, end - directory, directory);
    put(out, uint32_t(Zip64Locator), uint32_t(0), end, uint32_t(1));
  }
  uint32_t number = count ? Elsewhere : 0;
  put(out, uint32_t(End), uint32_t(0), number, number, number, uint16_t(0));
}

} // namespace firn
