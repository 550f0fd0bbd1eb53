// What the compiler knows of datasets and iterators, which are objects of the
// runtime.

#ifndef FIRN_PASSES_LOWER_OBJECTS_DATASET_H
#define FIRN_PASSES_LOWER_OBJECTS_DATASET_H

#include "passes/lower/Node.h"

#include <memory>

namespace firn {

struct Component;
struct InlinedScan;

/// The components of each element of a dataset.
using ElementType = std::vector<Component>;

struct Component {
  enum Kind : uint8_t { Plain, Nested, Boxed };

  /// Refuses a handle that cannot be part of an element.
  static Component of(const Tensor &x);

  bool operator==(const Component &) const = default;

  Kind kind = Plain;
  DType type;
  /// -1 stands for a size that varies.
  Integers shape;
  /// Of a dataset that is itself a component, or the contents of boxes.
  ElementType elements;
};

ElementType getElementType(llvm::ArrayRef<Tensor> values);

/// Makes `type` hold for elements of the type `other` too, or else refuses.
/// Returns whether it has changed.
bool widen(ElementType &type, const ElementType &other);

struct Dataset {
  bool widen(const Dataset &other);
  void forEachPart(llvm::function_ref<void(Tensor &)> visit) { visit(handle); }

  /// See runtime/data/Dataset.h.
  Tensor handle;
  ElementType type;
  /// If set, the other fields are those of the input of this scan, whose only
  /// reader will run it as part of a loop.
  std::shared_ptr<const InlinedScan> scan;
  /// The steps that are known to lead up to it. Loops may add more.
  int64_t depth = 0;
  /// If set, the value is a vector of so many datasets, and the other fields
  /// are those of a dataset that has them as its elements.
  std::optional<int64_t> stacked = {};
};

/// Refuses another kind of value, and then gives a stand-in.
Dataset getDataset(const Tensor &handle);

/// An iterator that a string handle has chosen. Others are shared resources.
struct FedIterator {
  bool widen(const FedIterator &) { return false; }
  void forEachPart(llvm::function_ref<void(Tensor &)> visit) { visit(number); }

  Tensor number;
};

/// A tensor of variants that hold sparse or ragged tensors. Each is encoded as
/// a string, which datasets can batch and buffer like any other.
struct Boxes {
  bool widen(const Boxes &other);
  void forEachPart(llvm::function_ref<void(Tensor &)> visit) { visit(strings); }

  Tensor strings;
  /// See rules/Variants.cpp. Empty if it is not known.
  ElementType contents;
};

/// The strings of Boxes. Any other value is its own result.
Tensor unbox(const Tensor &x);

} // namespace firn

#endif
