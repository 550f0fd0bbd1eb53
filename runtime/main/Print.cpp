// Prints tensors for people.

#include "runtime/main/Print.h"

#include "runtime/core/DType.h"
#include "runtime/core/ShapeText.h"

#include <math.h>
#include <string.h>

namespace firn::rt {

template <typename T> static T load(const char *element) {
  T value;
  memcpy(&value, element, sizeof value);
  return value;
}

static float widenHalf(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                    : exponent == 0
                        ? fraction * 0x1p-24f
                        : (1024 + fraction) * 0x1p-25f * (1 << exponent);
  return bits >> 15 ? -magnitude : magnitude;
}

/// In quotes, with whatever is not printable ASCII escaped as in Python.
static void printString(FILE *file, const firn_string &string) {
  fputc('"', file);
  for (int64_t i = 0; i < string.size; ++i) {
    unsigned char byte = string.data[i];
    if (byte == '"' || byte == '\\')
      fprintf(file, "\\%c", byte);
    else if (byte == '\n' || byte == '\t')
      fputs(byte == '\n' ? "\\n" : "\\t", file);
    else if (byte < ' ' || byte > '~')
      fprintf(file, "\\x%02x", byte);
    else
      fputc(byte, file);
  }
  fputc('"', file);
}

static void printElement(FILE *file, firn_dtype dtype, const char *element) {
  const DTypeInfo &type = DTypes[dtype];
  switch (dtype) {
  case FIRN_BOOL:
    fputs(*element ? "true" : "false", file);
    break;
  case FIRN_FLOAT16:
    fprintf(file, "%.4g", widenHalf(load<uint16_t>(element)));
    break;
  case FIRN_BFLOAT16:
    fprintf(file, "%.3g",
            __builtin_bit_cast(float, uint32_t{load<uint16_t>(element)} << 16));
    break;
  case FIRN_FLOAT32:
    fprintf(file, "%.7g", load<float>(element));
    break;
  case FIRN_FLOAT64:
    fprintf(file, "%.16g", load<double>(element));
    break;
  case FIRN_COMPLEX64: {
    auto [real, imag] = load<firn_complex64>(element);
    fprintf(file, "%.7g%+.7gj", real, imag);
    break;
  }
  case FIRN_COMPLEX128: {
    auto [real, imag] = load<firn_complex128>(element);
    fprintf(file, "%.16g%+.16gj", real, imag);
    break;
  }
  case FIRN_STRING:
    printString(file, load<firn_string>(element));
    break;
  default:
    uint64_t bits = 0;
    memcpy(&bits, element, type.bytes);
    int spare = 64 - 8 * type.bytes;
    if (type.kind == 'u')
      fprintf(file, "%" PRIu64, bits);
    else
      fprintf(file, "%" PRId64, static_cast<int64_t>(bits << spare) >> spare);
  }
}

namespace {
struct Printer {
  /// Above this many elements, each axis shows only `Ends` items at each end.
  static constexpr int64_t MostElements = 1024, Ends = 3;

  FILE *file;
  firn_dtype dtype;
  const firn_tensor &tensor;
  bool abridge;

  /// Prints the `bytes` at `data`, which span the axes from `axis` on.
  void print(const char *data, int64_t bytes, int axis) const {
    if (axis == tensor.rank)
      return printElement(file, dtype, data);
    int64_t size = tensor.shape[axis], stride = bytes / size;
    fputc('[', file);
    for (int64_t i = 0; i < size; ++i) {
      if (i && axis + 1 == tensor.rank)
        fputs(", ", file);
      else if (i)
        fprintf(file, ",\n%*s", axis + 1, "");
      if (abridge && i == Ends && size > 2 * Ends) {
        fputs("...", file);
        i = size - Ends - 1;
      } else {
        print(data + i * stride, stride, axis + 1);
      }
    }
    fputc(']', file);
  }
};
} // namespace

void printDeclaration(FILE *file, const char *lead,
                      const firn_tensor_info &info) {
  fprintf(file, "%s%s: %s%s\n", lead, info.name, DTypes[info.dtype].name,
          ShapeText(info).text);
}

void printTensor(FILE *file, const firn_tensor_info &info,
                 const firn_tensor &tensor) {
  printDeclaration(file, "", {info.name, info.dtype, info.rank, tensor.shape});
  int64_t bytes = countBytes(info.dtype, tensor.rank, tensor.shape);
  bool abridge = bytes / DTypes[info.dtype].bytes > Printer::MostElements;
  if (bytes > 0)
    Printer{file, info.dtype, tensor, abridge}.print(
        static_cast<const char *>(tensor.data), bytes, 0);
  else
    fputs("[]", file);
  fputc('\n', file);
}

} // namespace firn::rt
