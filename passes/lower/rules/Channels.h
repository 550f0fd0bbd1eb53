// Where the channels of an image lie, and operands that must fit an image.

#ifndef FIRN_PASSES_LOWER_RULES_CHANNELS_H
#define FIRN_PASSES_LOWER_RULES_CHANNELS_H

#include "passes/lower/RuleTable.h"

namespace firn {

/// The order of an image's dimensions. Rules compute with the channels last.
struct Format {
  /// From the attribute `data_format`.
  static Format read(Node &node, int64_t rank);

  int64_t getChannelAxis() const { return channelsFirst ? 1 : rank - 1; }
  /// Every axis but the channels'.
  Integers getOtherAxes() const;

  Tensor toChannelsLast(const Tensor &x) const {
    return moveAxis(x, getChannelAxis(), -1);
  }
  Tensor fromChannelsLast(const Tensor &x) const {
    return moveAxis(x, -1, getChannelAxis());
  }
  /// Reorders a list with an item for each dimension.
  template <typename List> List reorder(List list) const {
    std::rotate(list.begin() + getChannelAxis(),
                list.begin() + getChannelAxis() + 1, list.end());
    return list;
  }

  /// An input of this rank, with its channels last.
  Tensor input(Node &node, unsigned number) const {
    return toChannelsLast(node.input(number, rank));
  }
  /// The shape that an input holds, with its channels last.
  Shape inputShape(Node &node, unsigned number) const;

  int64_t rank;
  bool channelsFirst = false;
};

/// The sizes between the batch and the channels.
inline Indices getSpatial(Indices shape) {
  return shape.drop_front().drop_back();
}

/// The `count` sizes that a vector holds, checked.
Shape getSizes(const Tensor &vector, int64_t count, llvm::StringRef what);

/// Checks the shape of `x`, and returns it with provably that shape.
Tensor expectShape(const Tensor &x, Indices shape, llvm::StringRef what);

/// Checks that `vector` has an element for each index of an axis of `x`, and
/// shapes it to broadcast along that axis.
Tensor alongAxis(const Tensor &vector, const Tensor &x, int64_t axis,
                 llvm::StringRef what);

} // namespace firn

#endif
