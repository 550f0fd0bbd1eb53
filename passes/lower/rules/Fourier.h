// The Fourier transform along one axis, from which all spectra are made.

#ifndef FIRN_PASSES_LOWER_RULES_FOURIER_H
#define FIRN_PASSES_LOWER_RULES_FOURIER_H

#include "dialects/firn/builder/Layout.h"
#include "dialects/tf/DType.h"

namespace firn {

struct Fourier {
  int64_t axis;
  /// An input that is shorter is extended with zeros. None is longer.
  Index length;
  /// How many of the first points of the result are kept.
  Index kept = length;
  bool isInverse = false;
  /// Whether only the real parts of the result are kept.
  bool isOutputReal = false;

  /// The parts of `x`, which may be real, are float32 or float64.
  Tensor operator()(const Tensor &x) const {
    Indices shape = x.getShape();
    DType part = getPartType(x.getType());
    auto flag = [](bool value) { return Scalar(Index(value)); };
    return callRuntime(
        "firn_rt_fft_" + tf::getDTypeName(part),
        {x, product(shape.take_front(axis)),
         product(shape.drop_front(axis + 1)), length, shape[axis], kept,
         flag(!isComplex(x.getType())), flag(isOutputReal), flag(isInverse)},
        uninitialized(replaceAt(shape, axis, kept),
                      isOutputReal ? part : dtype::complex(part)))[0];
  }
};

/// The points that determine the spectrum of a real signal of this length.
inline Index countBins(const Index &length) {
  return min(length, floorDiv(length, Index(2)) + 1);
}

} // namespace firn

#endif
