// Tensors, and the loops that define them. Small tensors whose elements are
// known, as constants or as expressions in sizes, are computed on the spot;
// that is all there is to shape inference.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_TENSOR_H
#define FIRN_DIALECTS_FIRN_BUILDER_TENSOR_H

#include "dialects/firn/builder/Scalar.h"

namespace firn {

constexpr int64_t maxRank = 16;
constexpr int64_t maxElements = int64_t(1) << 36;
/// Tensors of up to this many elements are evaluated as they are built.
constexpr int64_t maxSmallElements = 64;

class Tensor {
public:
  Tensor() = default;
  explicit Tensor(mlir::Value value);

  mlir::Value getValue() const { return value; }
  DType getType() const;
  const Shape &getShape() const { return shape; }
  int64_t getRank() const { return std::ssize(shape); }
  Index getCount() const { return product(shape); }

  /// Counts a negative axis from the end, and refuses one that is out of range.
  int64_t getAxis(int64_t axis) const;
  Index getSize(int64_t axis) const;

  /// The element at these indices, which must be in range.
  Scalar operator()(Indices indices) const;
  template <std::convertible_to<Index>... T>
  Scalar operator()(const T &...indices) const {
    return (*this)(Indices(Shape{Index(indices)...}));
  }
  /// The element at a row-major offset.
  Scalar at(const Index &offset) const;

private:
  mlir::Value value;
  Shape shape;
};

using Element = llvm::function_ref<Scalar(Indices)>;

/// The tensor whose element at each index is `element(index)`. Bodies may be
/// called several times, and build scalars only. Sizes are not negative.
Tensor map(Indices shape, Element element);

/// The same, but always as a `firn.map`.
Tensor mapWithoutEvaluating(Indices shape, Element element);

enum class Reduction : uint8_t { Sum, Product, Min, Max };

/// What `kind` gives for no elements. On bools, Min is "all" and Max is "any".
Scalar getIdentity(Reduction kind, DType type);
Scalar combine(Reduction kind, const Scalar &a, const Scalar &b);

/// In a body: combines `term(index)` over a box of indices.
Scalar reduce(Reduction kind, Indices extents, Element term);

/// Marks the result of `reduce` as a sum of products of two loads, which gets a
/// register tile and packed weights. The terms may be guarded with `when`, and
/// may be sums themselves.
Scalar asContraction(const Scalar &sum);

/// In a body: computes only the alternative that is chosen, which makes a load
/// that would otherwise be out of range safe.
Scalar when(const Scalar &condition, llvm::function_ref<Scalar()> then,
            llvm::function_ref<Scalar()> otherwise);
template <std::convertible_to<Scalar> T>
Scalar when(const Scalar &condition, llvm::function_ref<Scalar()> then,
            const T &otherwise) {
  return when(condition, then, [&] { return Scalar(otherwise); });
}

/// The tensor that the body of an update writes.
class Destination {
public:
  void store(Indices indices, const Scalar &value);
  Scalar current(Indices indices);
  /// Runs the stores of `body` only if `condition` holds.
  void onlyIf(const Scalar &condition, llvm::function_ref<void()> body);

private:
  friend Tensor update(const Tensor &, Indices, llvm::ArrayRef<int64_t>,
                       llvm::function_ref<void(Indices, Destination &)>);
  explicit Destination(const Tensor &tensor) : tensor(tensor) {}
  Scalar *findElement(Indices indices);

  Tensor tensor;
  /// While the update is evaluated.
  llvm::SmallVector<Scalar> elements;
};

/// `tensor` after `body` has run at each index of a box. The loops in `ordered`
/// run in order; indices that differ in another must touch different elements.
Tensor update(const Tensor &tensor, Indices extents,
              llvm::ArrayRef<int64_t> ordered,
              llvm::function_ref<void(Indices, Destination &)> body);

/// A tensor for updates or a runtime function to fill.
Tensor uninitialized(Indices shape, DType type);
Tensor constant(mlir::ElementsAttr value);
Tensor splat(Indices shape, const Scalar &value);
Tensor fromElements(Indices shape, DType type, llvm::ArrayRef<Scalar> elements);
inline Tensor fromScalar(const Scalar &x) {
  return fromElements({}, x.getType(), x);
}
/// A vector of sizes.
Tensor fromIndices(Indices indices, DType type);

/// Whether `x` is best kept as scalars: a single element, or else a shape.
bool isScalarLike(const Tensor &x);

/// Every element, outside a body. Refuses unless there are few; `what` names
/// the tensor in that error.
llvm::SmallVector<Scalar> getElements(const Tensor &x, llvm::StringRef what);
Shape getIndices(const Tensor &x, llvm::StringRef what);
/// Refuses, too, unless they are known at compile time.
llvm::SmallVector<int64_t> getIntegers(const Tensor &x, llvm::StringRef what);
/// The only element of a tensor.
Scalar getScalar(const Tensor &x, llvm::StringRef what);
int64_t getInteger(const Tensor &x, llvm::StringRef what);

/// Checks sizes that came from data: none negative, and not too many elements.
Shape checkShape(Indices shape);
/// Checks that two sizes are equal, and returns the one that is better known.
/// The message has a {} for each.
Index checkEqual(const Index &a, const Index &b, llvm::StringRef message);

/// The type of a tensor of this shape, with its run-time sizes, for making ops.
struct SizedType {
  SizedType(Indices shape, DType element);
  mlir::RankedTensorType type;
  llvm::SmallVector<mlir::Value> sizes;
};

/// Calls a function of the runtime; see `firn.call`. Returns the destinations.
llvm::SmallVector<Tensor>
callRuntime(const llvm::Twine &function,
            llvm::ArrayRef<std::variant<Tensor, Scalar>> arguments,
            llvm::ArrayRef<Tensor> destinations);

} // namespace firn

#endif
