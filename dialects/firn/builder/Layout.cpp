// Reshapes, transposes, slices, concatenation and padding.

#include "dialects/firn/builder/Layout.h"

#include "dialects/firn/OpaqueSize.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace firn;

Shape firn::join(ArrayRef<Indices> parts) {
  Shape result;
  for (Indices part : parts)
    llvm::append_range(result, part);
  return result;
}

Shape firn::insertAt(Indices indices, int64_t axis, const Index &index) {
  return join({indices.take_front(axis), index,
               indices.drop_front(std::min<size_t>(axis, indices.size()))});
}

Shape firn::removeAt(Indices indices, int64_t axis) {
  return join({indices.take_front(axis),
               indices.drop_front(std::min<size_t>(axis + 1, indices.size()))});
}

Shape firn::replaceAt(Indices indices, int64_t axis, const Index &index) {
  return insertAt(removeAt(indices, axis), axis, index);
}

Tensor firn::reshape(const Tensor &x, Indices shape) {
  if (llvm::equal(x.getShape(), shape))
    return x;
  Tensor source(skipReshapes(x.getValue()));
  if (llvm::equal(source.getShape(), shape))
    return source;
  SizedType result(shape, x.getType());
  return Tensor(ReshapeOp::create(TensorBuilder::get(), result.type,
                                  source.getValue(), result.sizes));
}

Tensor firn::transpose(const Tensor &x, ArrayRef<int64_t> permutation) {
  if (std::ssize(permutation) != x.getRank() ||
      !isPermutationVector(permutation)) {
    refuse(describe(Shape(permutation)) +
           " is no permutation of the axes of a tensor of shape " +
           describe(x.getShape()));
    return x;
  }
  SmallVector<Index> shape =
      applyPermutation(Indices(x.getShape()), permutation);
  auto moved = llvm::filter_to_vector(
      permutation, [&](int64_t axis) { return x.getSize(axis) != 1; });
  if (llvm::is_sorted(moved))
    return reshape(x, shape);
  SmallVector<int64_t> inverse = invertPermutationVector(permutation);
  return map(shape,
             [&](Indices at) { return x(applyPermutation(at, inverse)); });
}

Tensor firn::moveAxis(const Tensor &x, int64_t from, int64_t to) {
  from = x.getAxis(from);
  to = x.getAxis(to);
  if (from == to)
    return x;
  auto permutation = llvm::to_vector(llvm::seq(x.getRank()));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(x, permutation);
}

Tensor firn::slice(const Tensor &x, Indices begin, Indices shape) {
  if (llvm::equal(x.getShape(), shape))
    return x;
  return map(shape, [&](Indices at) {
    Shape source(at);
    for (auto [index, first] : llvm::zip(source, begin))
      index += first;
    return x(source);
  });
}

Tensor firn::sliceAxis(const Tensor &x, int64_t axis, const Index &begin,
                       const Index &size) {
  axis = x.getAxis(axis);
  return slice(x, replaceAt(Shape(x.getRank()), axis, begin),
               replaceAt(x.getShape(), axis, size));
}

/// A sum of very many sizes is a symbol.
static Index addSizes(const Index &a, const Index &b) {
  return isTooLong(a + b) ? toIndex(a + b) : a + b;
}

Tensor firn::concat(ArrayRef<Tensor> parts, int64_t axis) {
  if (parts.size() == 1)
    return parts[0];
  axis = parts[0].getAxis(axis);
  Shape shape = replaceAt(parts[0].getShape(), axis, 0);
  for (const Tensor &part : parts) {
    if (part.getRank() != std::ssize(shape)) {
      refuse("cannot join tensors of the shapes " +
             describe(parts[0].getShape()) + " and " +
             describe(part.getShape()));
      return parts[0];
    }
    for (auto [at, size] : llvm::enumerate(shape))
      size = int64_t(at) == axis
                 ? addSizes(size, part.getSize(axis))
                 : checkEqual(size, part.getShape()[at],
                              "cannot join shapes with the sizes {} and {}");
  }

  // One update for each part, so that what computes a part writes it in place.
  Tensor result = uninitialized(shape, parts[0].getType());
  Index begin = 0;
  for (const Tensor &part : parts) {
    result =
        update(result, part.getShape(), {}, [&](Indices at, Destination &out) {
          out.store(replaceAt(at, axis, at[axis] + begin), part(at));
        });
    begin = addSizes(begin, part.getSize(axis));
  }
  return result;
}

Scalar firn::loadOr(const Tensor &x, Indices indices, const Scalar &outside) {
  Scalar inside = Scalar(true).as(dtype::boolean());
  for (auto [index, size] : llvm::zip(indices, x.getShape()))
    inside = inside & inRange(index, size);
  return when(inside, [&] { return x(indices); }, outside);
}

static std::optional<SmallVector<int64_t>> getConstants(Indices indices) {
  SmallVector<int64_t> constants;
  for (const Index &index : indices) {
    std::optional<int64_t> constant = index.getConstant();
    if (!constant)
      return std::nullopt;
    constants.push_back(*constant);
  }
  return constants;
}

Tensor firn::pad(const Tensor &x, Indices low, Indices high,
                 const Scalar &value) {
  Shape shape = x.getShape();
  for (auto [size, before, after] : llvm::zip(shape, low, high))
    size += before + after;
  if (shape == x.getShape())
    return x;

  // Zeros around an image are an op, which a convolution can absorb.
  auto before = getConstants(low), after = getConstants(high);
  std::optional<double> number = value.getNumber();
  if (before && after && isFloat(x.getType()) && x.getRank() >= 3 &&
      number == 0 && !std::signbit(*number)) {
    SizedType result(shape, x.getType());
    return Tensor(PadOp::create(TensorBuilder::get(), result.type, x.getValue(),
                                result.sizes, *before, *after));
  }
  return padWithLoops(x, low, shape, value);
}

Tensor firn::padWithLoops(const Tensor &x, Indices low, Indices shape,
                          const Scalar &value) {
  // Pixels of fewer channels than fill a vector are copied as whole rows.
  constexpr int64_t fewChannels = 8;
  if (x.getRank() >= 3 && low.back() == 0 && shape.back() == x.getSize(-1) &&
      shape.back() != 1 && shape.back().getBounds().max <= fewChannels) {
    auto merge = [&](Indices sizes) {
      return join(
          {sizes.drop_back(2), sizes.drop_back().back() * shape.back()});
    };
    return reshape(padWithLoops(reshape(x, merge(x.getShape())), merge(low),
                                merge(shape), value),
                   shape);
  }
  return map(shape, [&](Indices at) {
    Shape source(at);
    for (auto [index, before] : llvm::zip(source, low))
      index = index - before;
    return loadOr(x, source, value);
  });
}
