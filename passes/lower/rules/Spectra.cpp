// Fourier transforms over the last one, two or three dimensions.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Fourier.h"

namespace firn {

static Tensor transformAxes(Tensor x, int64_t begin, int64_t end,
                            bool isInverse) {
  for (int64_t axis : llvm::seq(begin, end))
    x = Fourier{
        .axis = axis, .length = x.getSize(axis), .isInverse = isInverse}(x);
  return x;
}

static bool checkComplex(DType type) {
  if (!isComplex(type))
    refuse("needs complex64 or complex128, not " + tf::getDTypeName(type));
  return isComplex(type);
}

template <int64_t Rank, bool IsInverse> static Tensor fft(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, Rank);
  if (!checkComplex(x.getType()))
    return x;
  return transformAxes(x, x.getRank() - Rank, x.getRank(), IsInverse);
}

/// The shape of the real signal: the batch of `x`, then `fft_length`.
static Shape getSignalShape(Node &node, const Tensor &x, int64_t rank) {
  Tensor lengths = node.input(1, 1);
  require(equal(lengths.getCount(), rank),
          "fft_length must have {} elements, not {}",
          {rank, lengths.getCount()});
  Shape shape = x.getShape(), given = getIndices(lengths, "fft_length");
  if (std::ssize(given) == rank)
    llvm::copy(given, shape.end() - rank);
  return checkShape(shape);
}

/// Longer inputs are cut. It is TensorFlow's Python that pads shorter ones.
static Tensor crop(const Tensor &x, Indices shape) {
  for (auto [axis, size, needed] : llvm::enumerate(x.getShape(), shape)) {
    require(size >= needed,
            "dimension {} of the input must have a length of at least {} for "
            "this fft_length, not {}",
            {axis, needed, size});
  }
  return slice(x, Shape(shape.size()), shape);
}

template <int64_t Rank> static Tensor realFFT(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, Rank);
  if (!x.getType().isF32() && !x.getType().isF64()) {
    refuse("needs float32 or float64, not " + tf::getDTypeName(x.getType()));
    return x;
  }
  Shape shape = getSignalShape(node, x, Rank);
  int64_t last = x.getRank() - 1;
  Tensor half = Fourier{.axis = last,
                        .length = shape[last],
                        .kept = countBins(shape[last])}(crop(x, shape));
  return transformAxes(half, x.getRank() - Rank, last, /*isInverse=*/false);
}

/// A bin that stands for its mirror image too counts twice, and one that is its
/// own is real. The real part of the transform is then that of the whole
/// spectrum.
template <int64_t Rank> static Tensor inverseRealFFT(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, Rank);
  if (!checkComplex(x.getType()))
    return x;
  Shape shape = getSignalShape(node, x, Rank);
  int64_t last = x.getRank() - 1;
  Index length = shape[last];
  Tensor half =
      transformAxes(crop(x, replaceAt(shape, last, countBins(length))),
                    x.getRank() - Rank, last, /*isInverse=*/true);
  Tensor weighted = map(half.getShape(), [&](Indices at) {
    Scalar bin = half(at);
    return select(equal(at[last], 0) | equal(2 * at[last], length),
                  makeComplex(real(bin), 0), bin + bin);
  });
  return Fourier{.axis = last,
                 .length = length,
                 .isInverse = true,
                 .isOutputReal = true}(weighted);
}

void addSpectraRules(RuleTable &rules) {
  constexpr llvm::StringLiteral complex = "Tcomplex -> Tcomplex";
  for (llvm::StringRef op : {"FFT", "BatchFFT"})
    rules.add(op, complex, fft<1, false>);
  for (llvm::StringRef op : {"FFT2D", "BatchFFT2D"})
    rules.add(op, complex, fft<2, false>);
  for (llvm::StringRef op : {"FFT3D", "BatchFFT3D"})
    rules.add(op, complex, fft<3, false>);
  for (llvm::StringRef op : {"IFFT", "BatchIFFT"})
    rules.add(op, complex, fft<1, true>);
  for (llvm::StringRef op : {"IFFT2D", "BatchIFFT2D"})
    rules.add(op, complex, fft<2, true>);
  for (llvm::StringRef op : {"IFFT3D", "BatchIFFT3D"})
    rules.add(op, complex, fft<3, true>);

  constexpr llvm::StringLiteral fromReal = "Treal, int32 -> Tcomplex=complex64";
  rules.add("RFFT", fromReal, realFFT<1>);
  rules.add("RFFT2D", fromReal, realFFT<2>);
  rules.add("RFFT3D", fromReal, realFFT<3>);

  constexpr llvm::StringLiteral toReal = "Tcomplex, int32 -> Treal=float32";
  rules.add("IRFFT", toReal, inverseRealFFT<1>);
  rules.add("IRFFT2D", toReal, inverseRealFFT<2>);
  rules.add("IRFFT3D", toReal, inverseRealFFT<3>);
}

} // namespace firn
