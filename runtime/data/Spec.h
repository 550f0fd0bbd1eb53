// How the compiler describes a dataset's elements to the runtime.

#ifndef FIRN_RUNTIME_DATA_SPEC_H
#define FIRN_RUNTIME_DATA_SPEC_H

#include "firn/runtime.h"

namespace firn::rt::data {

/// The most steps of a pipeline. Cursors call their inputs, so this bounds the
/// stack.
inline constexpr int64_t MaxDepth = 1024;

/// One tensor of an element.
struct Column {
  enum Kind : int32_t { Numbers, Strings, Datasets };

  Kind kind;
  /// Of one number or string.
  int32_t width;
  /// The dtype's name, padded with zeros.
  char dtype[16];
  int64_t rank;
  /// -1 stands for a size that varies.
  int64_t shape[FIRN_MAX_RANK];
};

/// The columns of an element. They lie among the model's constants.
struct Spec {
  /// The compiler writes the count, and then the columns.
  static Spec read(const int64_t *words) {
    return {words[0], reinterpret_cast<const Column *>(words + 1)};
  }
  /// The one that the compiler has written after this one.
  Spec readNext() const {
    return read(reinterpret_cast<const int64_t *>(columns + count));
  }

  const Column &operator[](int64_t number) const { return columns[number]; }

  int64_t count;
  const Column *columns;
};

/// How a shuffle chooses the order of each pass over its input.
enum class Reshuffling : int64_t {
  Never,
  /// All iterators of the dataset draw their seeds from one stream.
  PerDataset,
  /// Each iterator has a stream for each place where it uses the dataset.
  PerIterator,
  /// The same, but a place inside `flat_map` counts too, and a shuffle that is
  /// fused with its repeat is never seeded again. TensorFlow 1 did this.
  Legacy,
};

/// Whether the options let a step fuse with the one before it.
enum class Fusion : int64_t { Unset, Off, On };

/// Those of TensorFlow's optimisations that change the elements.
struct Fusions {
  /// Takes what `other` sets.
  void update(const Fusions &other) {
    repeat = other.repeat == Fusion::Unset ? repeat : other.repeat;
    batch = other.batch == Fusion::Unset ? batch : other.batch;
  }

  /// Of a repeat with a shuffle, and of a batch with a map.
  Fusion repeat = Fusion::Unset, batch = Fusion::Unset;
};

} // namespace firn::rt::data

#endif
