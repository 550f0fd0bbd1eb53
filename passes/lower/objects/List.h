// A list of tensors, as plain buffers. TensorLists, TensorArrays and stacks
// are all this.

#ifndef FIRN_PASSES_LOWER_OBJECTS_LIST_H
#define FIRN_PASSES_LOWER_OBJECTS_LIST_H

#include "passes/lower/objects/Positions.h"

namespace firn {

/// Sizes of which any may be -1 for unknown; none if the rank is unknown too.
using PartialShape = std::optional<Shape>;

/// The layout follows the writes, and only ever moves down this list:
///
/// - Unwritten: there is only a count.
/// - Dense: all elements provably have one shape, and are the rows of a tensor.
/// - Ragged: they lie in a vector, and a table has their offsets and sizes.
///
/// An element that has not been written is zeros. Buffers double as they grow.
class List {
public:
  List(DType type, const Index &count, const PartialShape &declared = {});
  /// Its elements are the rows of `x`, which is not copied.
  static List ofRows(const Tensor &x, const PartialShape &declared);

  DType getType() const { return type; }
  Index getCount() const;
  /// Of the elements, once one has been written.
  std::optional<int64_t> getRank() const;
  PartialShape getDeclaredShape() const;

  /// `expected` gives the shape of elements that have not been written.
  Tensor read(const Positions &positions, const PartialShape &expected) const;
  enum Mode : bool { Replace, Accumulate };
  void write(const Positions &positions, Tensor values, Mode mode = Replace);

  void resize(const Index &count);
  void push(const Tensor &value);
  Tensor pop(const PartialShape &expected);

  /// Joins the elements along their first axis; also gives their lengths.
  std::pair<Tensor, Tensor> concatenate(const PartialShape &expected) const;
  /// The reverse, into a list that has as many elements as there are lengths.
  void split(const Tensor &x, const Tensor &lengths, Mode mode = Replace);

  List getZeros() const;
  void add(const List &other);
  /// Runs `step` on this list for each position below `count`, as a loop.
  void forEach(const Index &count,
               llvm::function_ref<void(List &, const Index &)> step);

  /// See `firn::widen`. Returns whether the layout has changed.
  bool widen(const List &other);
  void forEachPart(llvm::function_ref<void(Tensor &)> visit);
  bool isWritten() const { return bool(elements.getValue()); }

  /// If set, a byte for each element that is the owner's to use, 0 at first.
  Tensor marks;
  /// If set and not negative, the length at which a push fails.
  Tensor limit;

private:
  /// The columns of `table`. The element's sizes follow.
  enum Column : uint8_t { IsSet, Offset, Room, Sizes };

  bool isRagged() const { return bool(table.getValue()); }
  /// Of a written list, with -1 where the elements differ.
  Shape getCommonShape() const;
  Shape getExpectedShape(const PartialShape &expected, int64_t rank) const;

  /// Checks what follows the first `skipped` sizes against the declared shape.
  Tensor conform(const Tensor &values, size_t skipped) const;
  /// `x` or a larger copy of its first `kept` rows, with room for `needed`.
  static Tensor reserveRows(const Tensor &x, const Index &kept,
                            const Index &needed);

  void allocate(Indices shape);
  void makeRagged();
  /// Changes the layout so that it can hold an element of this shape.
  void admit(Indices shape);
  void setCount(const Index &count, bool clears);

  /// Gives `element` the expected shape if it has not been written.
  Tensor shapeUnwritten(const Tensor &element, const Index &position,
                        const PartialShape &expected) const;
  void noteWritten(const Positions &positions);

  Tensor readRagged(const Positions &positions, Indices expected) const;
  void writeRagged(const Index &position, Tensor value, Mode mode);

  DType type;
  /// Numbers are held as int64 tensors, so that control flow carries tensors
  /// only. They stay constants or sizes wherever all paths agree on them.
  Tensor count, declared;
  Tensor elements;
  /// When ragged: how much of `elements` is taken, and `getCommonShape`.
  Tensor table, used, common;
  /// While every element is a pushed shape: its sizes, or -1 where they differ.
  /// That is how a loop's gradient gets to know the shapes that the loop saved.
  Tensor pushed;
  /// The element that was set last, and its position or -1. If no other is read
  /// after a loop, nothing uses `elements`, and the loop drops it.
  Tensor latest, latestPosition;
  /// A byte for each element, if one that is unwritten may have any shape.
  Tensor written;
  /// What has been written, as far as straight-line code shows it.
  enum Content : uint8_t { Nothing, OnlyLatest, Anything } content = Nothing;
};

/// From an attribute, and from a vector or the scalar -1.
PartialShape getPartialShape(Node &node, llvm::StringRef attribute);
PartialShape getPartialShape(const Tensor &sizes);
/// Fails if a list of `count` elements has reached a `limit` that is not
/// negative.
void checkRoom(const Index &count, const Tensor &limit);
bool isFullyKnown(const PartialShape &shape);
/// Checks the sizes of `x` after the first `skipped`, and adopts those given.
Tensor imposeShape(const Tensor &x, size_t skipped,
                   const PartialShape &partial);

} // namespace firn

#endif
