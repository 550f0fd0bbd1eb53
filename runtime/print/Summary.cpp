// Shows a tensor as text, in the formats of TensorFlow's Print and
// StringFormat.

#include "runtime/text/Arena.h"
#include "runtime/text/Numbers.h"

namespace firn::rt {
namespace {

constexpr Text Ellipsis = literal("...");

template <typename T> struct Summary {
  void print(auto number) const {
    if (char *room = out.reserve(MaxNumberSize))
      out.advanceTo(formatNumber(room, number));
  }
  void print(bool truth) const { out.write(truth ? '1' : '0'); }
  /// Bytes beyond ASCII pass through, so that UTF-8 stays legible.
  void print(Text string) const {
    char *next = out.reserve(4 * string.size + 2);
    if (!next)
      return;
    Text quote = bothEnds ? literal("\"") : Text{};
    next = copyTo(next, quote);
    for (int64_t i = 0; i < string.size; ++i)
      if (uint8_t(string.data[i]) >= 0x80)
        *next++ = string.data[i];
      else
        next = escapeByte(next, string.data[i]);
    out.advanceTo(copyTo(next, quote));
  }

  int64_t countFrom(int64_t axis) const {
    return axis == rank ? 1 : shape[axis] * countFrom(axis + 1);
  }

  /// The first `limit` elements, with no brackets around the first axis.
  void printFirst(int64_t axis, int64_t offset) const {
    int64_t stride = countFrom(axis + 1);
    bool isLast = axis == rank - 1;
    for (int64_t i = 0; i < shape[axis]; ++i, offset += stride) {
      if (offset >= limit) {
        if (isLast && axis > 0)
          out.write(Ellipsis);
        return;
      }
      if (isLast) {
        if (i > 0)
          out.write(' ');
        print(data[offset]);
      } else {
        out.write('[');
        printFirst(axis + 1, offset);
        out.write(']');
      }
    }
  }

  void separate(int64_t axis) const {
    for (int64_t inner = axis + 1; inner < rank; ++inner)
      out.write('\n');
    for (int64_t i = axis == rank - 1 ? axis : 0; i <= axis; ++i)
      out.write(' ');
  }

  /// `limit` elements at each end of every axis.
  void printEnds(int64_t axis, int64_t offset) const {
    if (axis == rank)
      return print(data[offset]);
    out.write('[');
    for (int64_t i = 0; i < shape[axis]; ++i) {
      if (i > 0)
        separate(axis);
      if (i == limit && shape[axis] - limit > limit) {
        out.write(Ellipsis);
        i = shape[axis] - limit - 1;
      } else {
        printEnds(axis + 1, offset + i * countFrom(axis + 1));
      }
    }
    out.write(']');
  }

  void write() const {
    if (bothEnds || rank == 0)
      return printEnds(0, 0);
    if (countFrom(0) > 0)
      printFirst(0, 0);
    if (countFrom(0) > limit)
      out.write(Ellipsis);
  }

  TextWriter &out;
  const T *data;
  int64_t rank;
  const int64_t *shape;
  int64_t limit;
  bool bothEnds;
};

} // namespace

#define FIRN_DEFINE(NAME, T)                                                   \
  extern "C" void firn_rt_summarize_##NAME(                                    \
      firn_instance *instance, const char *node, const T *data, int64_t rank,  \
      const int64_t *shape, int64_t limit, int64_t bothEnds, Text *text) {     \
    TextWriter out(instance, node);                                            \
    Summary<T>{out,          data, rank, shape, limit < 0 ? INT64_MAX : limit, \
               bothEnds != 0}                                                  \
        .write();                                                              \
    *text = out.finish();                                                      \
  }
FIRN_DEFINE(bool, bool)
FIRN_DEFINE(float32, float)
FIRN_DEFINE(float64, double)
FIRN_DEFINE(int64, int64_t)
FIRN_DEFINE(uint64, uint64_t)
FIRN_DEFINE(string, Text)

} // namespace firn::rt
