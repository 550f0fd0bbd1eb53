// Reads and writes NumPy's .npy format: a magic string, a version, the length
// of the header, the header (a Python dict literal), and the elements.

#include "runtime/main/Npy.h"

#include "runtime/core/DType.h"
#include "runtime/core/Heap.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

namespace firn::rt {
namespace {

constexpr char Magic[] = "\x93NUMPY";
constexpr size_t MagicBytes = sizeof Magic - 1;
constexpr const char *Damaged = "its .npy header is damaged";
constexpr const char *TooLarge = "its shape is too large to hold in memory";

struct Header {
  firn_dtype dtype;
  bool bigEndian, fortranOrder;
  firn_tensor tensor;
};

/// Each `parse` function returns null or what went wrong.
class HeaderParser {
public:
  HeaderParser(const char *text, Header &header) : next(text), header(header) {}

  const char *parse() {
    bool hasType = false, hasOrder = false, hasShape = false;
    if (!consume("{"))
      return Damaged;
    while (!consume("}")) {
      const char *error = Damaged;
      if (consumeKey("descr", hasType))
        error = parseType();
      else if (consumeKey("fortran_order", hasOrder))
        error = parseOrder();
      else if (consumeKey("shape", hasShape))
        error = parseShape();
      if (error)
        return error;
      consume(",");
    }
    return hasType && hasOrder && hasShape ? nullptr : Damaged;
  }

private:
  void skipSpace() { next += strspn(next, " \t\r\n"); }

  bool consume(const char *token) {
    skipSpace();
    size_t length = strlen(token);
    if (strncmp(next, token, length) != 0)
      return false;
    next += length;
    return true;
  }

  bool consumeQuote() { return consume("'") || consume("\""); }

  bool consumeKey(const char *key, bool &seen) {
    const char *start = next;
    if (consumeQuote() && consume(key) && consumeQuote() && consume(":"))
      return seen = true;
    next = start;
    return false;
  }

  bool consumeNumber(int64_t &number) {
    skipSpace();
    if (!isdigit(static_cast<unsigned char>(*next)))
      return false;
    char *end;
    errno = 0;
    number = strtoll(next, &end, 10);
    next = end;
    return !errno;
  }

  const char *parseType() {
    constexpr const char *Unsupported =
        "its dtype is not supported; save an array of numbers or bools";
    if (!consumeQuote())
      return Unsupported;
    header.bigEndian = *next == '>';
    if (*next && strchr("<>|=", *next))
      ++next;
    if (!*next)
      return Damaged;
    char kind = *next++;
    int64_t bytes;
    if (consumeNumber(bytes) && consumeQuote())
      for (const DTypeInfo &type : DTypes)
        if (type.kind == kind && type.bytes == bytes) {
          header.dtype = static_cast<firn_dtype>(&type - DTypes);
          return nullptr;
        }
    return Unsupported;
  }

  const char *parseOrder() {
    header.fortranOrder = consume("True");
    return header.fortranOrder || consume("False") ? nullptr : Damaged;
  }

  const char *parseShape() {
    firn_tensor &tensor = header.tensor;
    if (!consume("("))
      return Damaged;
    for (tensor.rank = 0; !consume(")"); consume(",")) {
      if (tensor.rank == FIRN_MAX_RANK)
        return "it has more dimensions than any model takes";
      if (!consumeNumber(tensor.shape[tensor.rank++]))
        return Damaged;
      consume("L"); // Python 2's long integers.
    }
    return nullptr;
  }

  const char *next;
  Header &header;
};

} // namespace

static const char *readBytes(FILE *file, void *data, size_t bytes) {
  if (fread(data, 1, bytes, file) == bytes)
    return nullptr;
  return ferror(file) ? strerror(errno) : "the file is truncated";
}

static const char *readHeader(FILE *file, Header &header) {
  unsigned char start[MagicBytes + 2] = {};
  const char *error = readBytes(file, start, sizeof start);
  if (!ferror(file) && memcmp(start, Magic, MagicBytes) != 0)
    return "it is not a .npy file; write it with numpy.save";
  if (error)
    return error;
  int version = start[MagicBytes];
  if (version < 1 || version > 3)
    return "its .npy version is not 1, 2 or 3";

  uint32_t length = 0;
  if ((error = readBytes(file, &length, version == 1 ? 2 : 4)))
    return error;
  char *text = static_cast<char *>(calloc(size_t{length} + 1, 1));
  if (!text)
    return Damaged;
  if (!(error = readBytes(file, text, length)))
    error = HeaderParser(text, header).parse();
  free(text);
  return error;
}

static void swapBytes(char *data, int64_t bytes, const DTypeInfo &type) {
  int width = type.kind == 'c' ? type.bytes / 2 : type.bytes;
  for (char *number = data; number < data + bytes; number += width)
    for (char *low = number, *high = number + width - 1; low < high;) {
      char byte = *low;
      *low++ = *high;
      *high-- = byte;
    }
}

/// Copies a column-major array to row-major order.
static void reverseAxes(const char *from, char *to, int64_t bytes,
                        const Header &header) {
  const firn_tensor &tensor = header.tensor;
  int width = DTypes[header.dtype].bytes;
  int64_t strides[FIRN_MAX_RANK], index[FIRN_MAX_RANK] = {};
  for (int64_t axis = 0, stride = width; axis < tensor.rank; ++axis) {
    strides[axis] = stride;
    stride *= tensor.shape[axis];
  }
  for (int64_t source = 0, target = 0; target < bytes; target += width) {
    memcpy(to + target, from + source, width);
    for (int64_t axis = tensor.rank - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++index[axis] < tensor.shape[axis])
        break;
      source -= strides[axis] * index[axis];
      index[axis] = 0;
    }
  }
}

const char *readNpy(FILE *file, firn_dtype &dtype, firn_tensor &tensor) {
  Header header = {};
  if (const char *error = readHeader(file, header))
    return error;
  dtype = header.dtype;
  tensor = header.tensor;
  int64_t bytes = countBytes(dtype, tensor.rank, tensor.shape);
  char *data =
      bytes < 0 ? nullptr : static_cast<char *>(allocateAligned(bytes));
  if (!data)
    return TooLarge;
  if (const char *error = readBytes(file, data, bytes)) {
    free(data);
    return error;
  }

  if (header.bigEndian)
    swapBytes(data, bytes, DTypes[dtype]);
  // NumPy takes any other byte than 0 for true, and kernels only 1.
  if (dtype == FIRN_BOOL)
    for (int64_t i = 0; i < bytes; ++i)
      data[i] = data[i] != 0;
  if (!header.fortranOrder) {
    tensor.data = data;
    return nullptr;
  }
  tensor.data = allocateAligned(bytes);
  if (tensor.data)
    reverseAxes(data, static_cast<char *>(tensor.data), bytes, header);
  free(data);
  return tensor.data ? nullptr : TooLarge;
}

void writeNpy(FILE *file, firn_dtype dtype, const firn_tensor &tensor) {
  const DTypeInfo &type = DTypes[dtype];
  char text[64 + FIRN_MAX_RANK * sizeof "9223372036854775807,"];
  int length =
      snprintf(text, sizeof text,
               "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
               type.bytes == 1 ? '|' : '<', type.kind, type.bytes);
  for (int64_t axis = 0; axis < tensor.rank; ++axis)
    length += snprintf(text + length, sizeof text - length, "%" PRId64 ",",
                       tensor.shape[axis]);
  length += snprintf(text + length, sizeof text - length, ")}");

  // Spaces and a newline pad the header so that the elements are aligned.
  constexpr int Before = MagicBytes + 4;
  int padded = (Before + length + Alignment) / Alignment * Alignment - Before;
  fprintf(file, "%s%c%c%c%c%-*s\n", Magic, 1, 0, padded & 0xff, padded >> 8,
          padded - 1, text);
  if (int64_t bytes = countBytes(dtype, tensor.rank, tensor.shape); bytes > 0)
    fwrite(tensor.data, 1, bytes, file);
}

} // namespace firn::rt
