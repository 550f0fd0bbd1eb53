// Encodes sparse and ragged tensors as strings, and stacks such boxes again.
//
// A box starts with a tag that stands for its kind, dtype and ranks. No one but
// this file writes one, so a box with the right tag is well formed.

#include "runtime/core/Growing.h"
#include "runtime/data/Memory.h"
#include "runtime/text/Arena.h"
#include "runtime/wire/Protobuf.h"

#include <inttypes.h>

using namespace firn::rt;

namespace {
/// Numbers of `width` bytes, or strings if that is 0.
struct Values {
  const void *data;
  int64_t width;
};

class BoxWriter : TextWriter {
public:
  using TextWriter::finish;
  using TextWriter::TextWriter;

  void put(int64_t word) { put({&word, sizeof word}, 0, 1); }
  void put(Values values, int64_t begin, int64_t end) {
    if (auto *bytes = static_cast<const char *>(values.data); values.width)
      return write(
          between(bytes + begin * values.width, bytes + end * values.width));
    for (auto *strings = static_cast<const Text *>(values.data); begin < end;
         ++begin) {
      put(strings[begin].size);
      write(strings[begin]);
    }
  }
};

/// The values of all boxes, whose strings stay where they are.
class Stack {
public:
  Stack(firn_instance *instance, const char *node, int64_t width)
      : bytes(instance, node), width(width) {}

  void take(ByteReader &box, int64_t count) {
    if (width)
      return add(box.bytes(count * width));
    while (count--) {
      Text string = box.bytes(box.fixed<int64_t>());
      add({reinterpret_cast<const char *>(&string), sizeof string});
    }
  }
  SizedResult release() {
    SizedResult result = bytes.release();
    result.count /= width ? width : int64_t{sizeof(Text)};
    return result;
  }

private:
  void add(Text more) {
    if (char *room = bytes.extend(more.size))
      copyTo(room, more);
  }

  Growing<char> bytes;
  int64_t width;
};
} // namespace

static bool checkTags(firn_instance *instance, const char *node, int64_t tag,
                      const Text *boxes, int64_t count, int64_t stride) {
  for (int64_t i = 0; i < count && !firn_rt_failed(instance); ++i)
    if (ByteReader(boxes[i * stride]).fixed<int64_t>() != tag)
      failOnElement(instance, node, i,
                    "it holds a tensor of another kind, dtype or rank");
  return !firn_rt_failed(instance);
}

static ByteReader open(Text box) {
  return ByteReader(dropFront(box, sizeof(int64_t)));
}

//===----------------------------------------------------------------------===//
// Sparse tensors. Of the three variants that TensorFlow gives each, the first
// holds the shape, the count, the indices and the values.
//===----------------------------------------------------------------------===//

static constexpr int64_t SparseStride = 3;

/// With `splitsRows`, makes a box of each row, whose indices must be in order.
extern "C" void firn_rt_box_sparse(firn_instance *instance, const char *node,
                                   int64_t tag, const int64_t *indices,
                                   const void *values, int64_t width,
                                   int64_t count, const int64_t *shape,
                                   int64_t rank, bool splitsRows, Text *boxes) {
  BoxWriter writer(instance, node);
  int64_t rows = splitsRows ? shape[0] : 1;
  for (int64_t row = 0, begin = 0; row < rows; ++row) {
    int64_t end = splitsRows ? begin : count;
    while (end < count && indices[end * rank] == row)
      ++end;
    writer.put(tag);
    writer.put({shape, sizeof *shape}, splitsRows, rank);
    writer.put(end - begin);
    for (int64_t i = begin; i < end; ++i)
      writer.put({indices, sizeof *indices}, i * rank + splitsRows,
                 (i + 1) * rank);
    writer.put({values, width}, begin, end);
    Text *box = boxes + row * SparseStride;
    box[0] = writer.finish();
    box[1] = box[2] = {};
    begin = end;
  }
}

/// The first `outerRank` sizes of `shape` are given. Makes indices and values.
extern "C" void firn_rt_unbox_sparse(firn_instance *instance, const char *node,
                                     int64_t tag, const Text *boxes,
                                     int64_t count, int64_t outerRank,
                                     int64_t rank, int64_t width,
                                     int64_t *shape, SizedResult *results) {
  if (!checkTags(instance, node, tag, boxes, count, SparseStride))
    return;
  Growing<int64_t> indices(instance, node);
  Stack values(instance, node, width);
  int64_t place[FIRN_MAX_RANK] = {};
  for (int64_t i = 0; i < count; ++i) {
    ByteReader box = open(boxes[i * SparseStride]);
    for (int64_t axis = outerRank; axis < rank; ++axis)
      if (auto size = box.fixed<int64_t>(); !i || size > shape[axis])
        shape[axis] = size;
    auto entries = box.fixed<int64_t>();
    for (int64_t entry = 0; entry < entries; ++entry)
      for (int64_t axis = 0; axis < rank; ++axis)
        indices.push(axis < outerRank ? place[axis] : box.fixed<int64_t>());
    values.take(box, entries);
    for (int64_t axis = outerRank; axis-- && ++place[axis] == shape[axis];)
      place[axis] = 0;
  }
  results[0] = indices.release();
  results[1] = values.release();
}

//===----------------------------------------------------------------------===//
// Ragged tensors. A box holds its number of rows, the lengths of the rows at
// each level, the inner shape of the values, and those.
//===----------------------------------------------------------------------===//

/// `splits` has those of all levels in turn, which start at `starts`.
static bool checkSplits(firn_instance *instance, const char *node,
                        const int64_t *splits, const int64_t *starts,
                        int64_t levels, int64_t valueRows) {
  for (int64_t level = 0; level < levels; ++level) {
    int64_t begin = starts[level], end = starts[level + 1];
    int64_t rows = level + 1 < levels ? starts[level + 2] - end - 1 : valueRows;
    bool isValid = begin < end && !splits[begin] && splits[end - 1] == rows;
    for (int64_t i = begin + 1; i < end; ++i)
      isValid &= splits[i - 1] <= splits[i];
    if (!isValid)
      return !failInNode(instance, FIRN_NODE_FAILED, node,
                         "the splits of level %" PRId64
                         " must rise from 0 to %" PRId64,
                         level, rows);
  }
  return true;
}

/// With `splitsRows`, makes a box of each row.
extern "C" void firn_rt_box_ragged(firn_instance *instance, const char *node,
                                   int64_t tag, const int64_t *splits,
                                   const int64_t *starts, int64_t levels,
                                   const void *values, int64_t width,
                                   const int64_t *shape, int64_t rank,
                                   bool splitsRows, Text *boxes) {
  if (!checkSplits(instance, node, splits, starts, levels, shape[0]))
    return;
  int64_t rows = levels ? starts[1] - 1 : shape[0], inner = 1;
  for (int64_t axis = 1; axis < rank; ++axis)
    inner = data::multiply(inner, shape[axis]);
  BoxWriter writer(instance, node);
  for (int64_t row = 0; row < (splitsRows ? rows : 1); ++row) {
    int64_t begin = splitsRows ? splits[row] : 0;
    int64_t end = splitsRows ? splits[row + 1] : rows;
    writer.put(tag);
    writer.put(end - begin);
    for (int64_t level = splitsRows; level < levels; ++level) {
      const int64_t *own = splits + starts[level];
      for (int64_t i = begin; i < end; ++i)
        writer.put(own[i + 1] - own[i]);
      begin = own[begin];
      end = own[end];
    }
    writer.put({shape, sizeof *shape}, 1, rank);
    writer.put({values, width}, begin * inner, end * inner);
    boxes[row] = writer.finish();
  }
}

/// Makes the splits of the boxes' rows, those of each level, and the values,
/// whose `shape` is all zeros at first.
extern "C" void firn_rt_unbox_ragged(firn_instance *instance, const char *node,
                                     int64_t tag, const Text *boxes,
                                     int64_t count, int64_t levels,
                                     int64_t rank, int64_t width,
                                     int64_t *shape, SizedResult *results) {
  struct Rest {
    ByteReader box;
    int64_t rows;
  };
  if (!checkTags(instance, node, tag, boxes, count, 1))
    return;
  Growing<Rest> rests(instance, node);
  for (int64_t i = 0; i < count; ++i)
    rests.push({open(boxes[i]), 1});

  for (int64_t level = 0; level <= levels; ++level) {
    Growing<int64_t> splits(instance, node);
    splits.push(shape[0] = 0);
    for (Rest &rest : rests) {
      int64_t first = shape[0];
      while (rest.rows--)
        splits.push(shape[0] += rest.box.fixed<int64_t>());
      rest.rows = shape[0] - first;
    }
    results[level] = splits.release();
  }

  Stack values(instance, node, width);
  for (int64_t i = 0; i < rests.size(); ++i) {
    int64_t size = rests[i].rows;
    for (int64_t axis = 1; axis < rank; ++axis) {
      auto own = rests[i].box.fixed<int64_t>();
      if (i && own != shape[axis])
        return failOnElement(instance, node, i,
                             "its values have the size %" PRId64
                             " where others have %" PRId64,
                             own, shape[axis]);
      size = own ? data::multiply(size, own) : 0;
      shape[axis] = own;
    }
    values.take(rests[i].box, size);
  }
  results[levels + 1] = values.release();
}
