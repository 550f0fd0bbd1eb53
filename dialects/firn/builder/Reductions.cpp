// Reductions, scans and contractions of whole tensors.

#include "dialects/firn/builder/Reductions.h"

#include "dialects/firn/builder/Elementwise.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Scan.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace firn;

/// The parts of a complex product depend on each other, which `firn.reduce`
/// cannot express. The result keeps its dimensions.
static Tensor multiplyInOrder(const Tensor &x,
                              const llvm::SmallBitVector &reduced) {
  auto axes = llvm::to_vector_of<int64_t>(reduced.set_bits());
  auto collapse = [&](Indices indices, int64_t to) {
    Shape result(indices);
    for (int64_t axis : axes)
      result[axis] = to;
    return result;
  };
  return update(splat(collapse(x.getShape(), 1), Scalar(1).as(x.getType())),
                x.getShape(), axes, [&](Indices at, Destination &out) {
                  Shape place = collapse(at, 0);
                  out.store(place, out.current(place) * x(at));
                });
}

/// Reduces, then applies `finish` to the total and the number of its terms.
static Tensor
reduceAndFinish(Reduction kind, const Tensor &x, Axes axes, KeepDimsFlag keep,
                function_ref<Scalar(const Scalar &, const Index &)> finish) {
  llvm::SmallBitVector reduced(x.getRank() + 1);
  for (int64_t axis : axes)
    reduced.set(x.getAxis(axis));
  Shape shape, extents;
  for (auto [axis, size] : llvm::enumerate(x.getShape())) {
    if (reduced[axis])
      extents.push_back(size);
    if (!reduced[axis] || keep)
      shape.push_back(reduced[axis] ? Index(1) : size);
  }
  if (product(extents) == 1)
    return reshape(x, shape);
  if (kind == Reduction::Product && isComplex(x.getType()))
    return reshape(multiplyInOrder(x, reduced), shape);

  return map(shape, [&](Indices outer) {
    Scalar total = reduce(kind, extents, [&](Indices inner) {
      Shape source;
      Indices rest = outer;
      for (int64_t axis : llvm::seq(x.getRank())) {
        source.push_back(reduced[axis] ? inner.consume_front() : rest.front());
        rest = rest.drop_front(!reduced[axis] || keep);
      }
      return x(source);
    });
    return finish(total, product(extents));
  });
}

Tensor firn::reduce(Reduction kind, const Tensor &x, Axes axes,
                    KeepDimsFlag keep) {
  return reduceAndFinish(
      kind, x, axes, keep,
      [](const Scalar &total, const Index &) { return total; });
}

Tensor firn::reduceMean(const Tensor &x, Axes axes, KeepDimsFlag keep) {
  if (isFloat(getPartType(x.getType())))
    return reduceAndFinish(
        Reduction::Sum, x, axes, keep,
        [](const Scalar &total, const Index &count) { return total / count; });

  // Integers are summed in 64 bits, and the mean of none is 0.
  DType wide =
      isUnsigned(x.getType()) ? dtype::unsignedInteger(64) : dtype::int64();
  Tensor means = reduceAndFinish(
      Reduction::Sum,
      map(x.getShape(), [&](Indices at) { return convert(x(at), wide); }), axes,
      keep, [](const Scalar &total, const Index &count) {
        return total / max(count, Index(1));
      });
  return map(means.getShape(),
             [&](Indices at) { return convert(means(at), x.getType()); });
}

Tensor firn::scan(ScanStep step, const Scalar &identity, const Tensor &x,
                  int64_t axis, ScanOrder order) {
  axis = x.getAxis(axis);
  return update(
      uninitialized(x.getShape(), x.getType()), x.getShape(), axis,
      [&](Indices at, Destination &out) {
        auto place = [&](const Index &turn) {
          return replaceAt(
              at, axis, order.isReversed ? x.getSize(axis) - 1 - turn : turn);
        };
        Shape here = place(at[axis]), before = place(at[axis] - 1);
        Scalar total = when(
            at[axis] > 0,
            [&] {
              return order.isExclusive ? step(out.current(before), x(before))
                                       : out.current(before);
            },
            identity);
        out.store(here, order.isExclusive ? total : step(total, x(here)));
      });
}

Tensor firn::scan(Reduction kind, const Tensor &x, int64_t axis) {
  return scan(
      [&](const Scalar &a, const Scalar &b) { return combine(kind, a, b); },
      getIdentity(kind, x.getType()), x, axis);
}

/// A bilinear function of complex tensors, from that function of their parts.
static Tensor
multiplyParts(const Tensor &lhs, const Tensor &rhs,
              function_ref<Tensor(const Tensor &, const Tensor &)> multiply) {
  Tensor a = elementwise(real, lhs), b = elementwise(imag, lhs);
  Tensor c = elementwise(real, rhs), d = elementwise(imag, rhs);
  Tensor ac = multiply(a, c), bd = multiply(b, d);
  Tensor ad = multiply(a, d), bc = multiply(b, c);
  return map(ac.getShape(), [&](Indices at) {
    return makeComplex(ac(at) - bd(at), ad(at) + bc(at));
  });
}

Tensor firn::contract(StringRef text, const Tensor &lhs, const Tensor &rhs) {
  if (isComplex(lhs.getType()))
    return multiplyParts(lhs, rhs, [&](const Tensor &a, const Tensor &b) {
      return contract(text, a, b);
    });
  Equation equation(text);
  llvm::SmallDenseMap<char, Index> sizes;
  auto bind = [&](StringRef letters, const Tensor &operand) {
    if (std::ssize(letters) != operand.getRank())
      refuse("needs an operand of rank " + Twine(letters.size()) +
             ", not one of shape " + describe(operand.getShape()));
    for (auto [letter, size] : llvm::zip(letters, operand.getShape())) {
      Index &known = sizes.try_emplace(letter, size).first->second;
      known = checkEqual(known, size,
                         "the shapes of the operands do not match: a dimension "
                         "has the sizes {} and {}");
    }
  };
  bind(equation.lhs, lhs);
  bind(equation.rhs, rhs);
  SizedType result(
      llvm::map_to_vector(equation.result,
                          [&](char letter) { return sizes[letter]; }),
      lhs.getType());
  return Tensor(ContractOp::create(TensorBuilder::get(), result.type, text,
                                   lhs.getValue(), rhs.getValue(),
                                   result.sizes));
}

Tensor firn::convolve(const Tensor &input, const Tensor &filter,
                      ArrayRef<Window> windows, int64_t groups, Indices shape) {
  if (isComplex(input.getType()))
    return multiplyParts(input, filter, [&](const Tensor &a, const Tensor &b) {
      return convolve(a, b, windows, groups, shape);
    });
  SmallVector<int64_t> strides, dilations;
  Shape padding;
  for (const Window &window : windows) {
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
    padding.append({window.low, window.high});
  }
  TensorBuilder &builder = TensorBuilder::get();
  MixedIndices mixed = builder.emitMixed(padding);
  SizedType result(shape, input.getType());
  return Tensor(ConvOp::create(builder, result.type, input.getValue(),
                               filter.getValue(), mixed.values, result.sizes,
                               strides, dilations, mixed.constants, groups));
}

/// One reduction for each dimension, so that each guard is tested as far out as
/// it can be. Those without a guard are merged later.
static Scalar reduceTaps(Reduction kind, ArrayRef<Window> windows,
                         Indices positions, Indices sizes, const Shape &taps,
                         const Shape &sources,
                         function_ref<Scalar(Indices, Indices)> term) {
  size_t axis = taps.size();
  if (axis == windows.size())
    return term(taps, sources);
  const Window &window = windows[axis];
  return reduce(kind, window.size, [&](Indices tap) {
    Index source = window.getSource(positions[axis], tap[0]);
    Scalar inside = Scalar(true).as(dtype::boolean());
    if (window.low != 0)
      inside = inside & (source >= 0);
    if (window.high != 0)
      inside = inside & (source < sizes[axis]);
    DType type;
    return when(
        inside,
        [&] {
          Scalar inner =
              reduceTaps(kind, windows, positions, sizes, join({taps, tap}),
                         join({sources, source}), term);
          type = inner.getType();
          return inner;
        },
        [&] { return getIdentity(kind, type); });
  });
}

Scalar firn::reduceWindow(Reduction kind, ArrayRef<Window> windows,
                          Indices positions, Indices sizes,
                          function_ref<Scalar(Indices, Indices)> term) {
  return reduceTaps(kind, windows, positions, sizes, {}, {}, term);
}
