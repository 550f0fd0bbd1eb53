// Writes text and tensors for the graph's Print ops, in TensorFlow's formats.
// A stream is 1 for standard output, 2 for standard error and 0 for none.

#include "runtime/core/Instance.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

namespace {

FILE *getFile(int64_t stream) { return stream == 1 ? stdout : stderr; }

/// Uses the longer form only where the shorter one would not read back.
template <typename T>
void printReal(FILE *file, T value, int shortDigits, int longDigits) {
  char text[32];
  snprintf(text, sizeof text, "%.*g", shortDigits, double(value));
  bool isExact = T(strtod(text, nullptr)) == value;
  fprintf(file, "%.*g", isExact ? shortDigits : longDigits, double(value));
}

void print(FILE *file, float value) { printReal(file, value, 6, 9); }
void print(FILE *file, double value) { printReal(file, value, 15, 17); }
void print(FILE *file, int64_t value) { fprintf(file, "%" PRId64, value); }
void print(FILE *file, uint64_t value) { fprintf(file, "%" PRIu64, value); }
void print(FILE *file, firn_string value) {
  if (value.size)
    fwrite(value.data, 1, value.size, file);
}

template <typename T> struct Summary {
  int64_t countFrom(int64_t axis) const {
    return axis == rank ? 1 : shape[axis] * countFrom(axis + 1);
  }

  /// The first `limit` elements, with no brackets around the first axis.
  void printFirst(int64_t axis, int64_t offset) const {
    int64_t stride = countFrom(axis + 1);
    bool isLast = axis == rank - 1;
    for (int64_t i = 0; i < shape[axis]; ++i, offset += stride) {
      if (offset >= limit) {
        fputs(isLast && axis > 0 ? "..." : "", file);
        return;
      }
      if (isLast) {
        fputs(i > 0 ? " " : "", file);
        print(file, data[offset]);
      } else {
        fputc('[', file);
        printFirst(axis + 1, offset);
        fputc(']', file);
      }
    }
  }

  void separate(int64_t axis) const {
    for (int64_t inner = axis + 1; inner < rank; ++inner)
      fputc('\n', file);
    fprintf(file, "%*s", axis == rank - 1 ? 1 : int(axis + 1), "");
  }

  /// `limit` elements at each end of every axis.
  void printEnds(int64_t axis, int64_t offset) const {
    if (axis == rank)
      return print(file, data[offset]);
    fputc('[', file);
    for (int64_t i = 0; i < shape[axis]; ++i) {
      if (i > 0)
        separate(axis);
      if (i == limit && shape[axis] - limit > limit) {
        fputs("...", file);
        i = shape[axis] - limit - 1;
      } else {
        printEnds(axis + 1, offset + i * countFrom(axis + 1));
      }
    }
    fputc(']', file);
  }

  void write(bool bothEnds) const {
    if (bothEnds || rank == 0)
      return printEnds(0, 0);
    if (countFrom(0) > 0)
      printFirst(0, 0);
    fputs(countFrom(0) > limit ? "..." : "", file);
  }

  FILE *file;
  const T *data;
  int64_t rank;
  const int64_t *shape;
  int64_t limit;
};

} // namespace

#define FIRN_PRINT(NAME, TYPE)                                                 \
  extern "C" void firn_rt_print_##NAME(                                        \
      firn_instance *, const char *, int64_t stream, const TYPE *data,         \
      int64_t rank, const int64_t *shape, int64_t limit, int64_t bothEnds) {   \
    if (stream)                                                                \
      Summary<TYPE>{getFile(stream), data, rank, shape,                        \
                    limit < 0 ? INT64_MAX : limit}                             \
          .write(bothEnds);                                                    \
  }
FIRN_PRINT(float32, float)
FIRN_PRINT(float64, double)
FIRN_PRINT(int64, int64_t)
FIRN_PRINT(uint64, uint64_t)
FIRN_PRINT(string, firn_string)
#undef FIRN_PRINT

extern "C" void firn_rt_print_text(firn_instance *, const char *,
                                   int64_t stream, const char *text,
                                   int64_t size) {
  if (stream)
    fwrite(text, 1, size, getFile(stream));
}

/// How often the instance has run this node before.
extern "C" void firn_rt_count_print(firn_instance *instance, const char *node,
                                    int64_t key, int64_t *earlier) {
  uint64_t *count = instance->streams.find(key, instance->allocator);
  if (count)
    *earlier = int64_t((*count)++);
  else
    firn_rt_fail(instance, node, "out of memory", nullptr);
}
