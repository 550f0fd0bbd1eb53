// Features of speech. TensorFlow computes them in float64, and that shows: the
// logarithm of a quiet bin beside a loud one would be rounding noise otherwise.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Elementary.h"
#include "passes/lower/rules/Fourier.h"
#include "passes/lower/rules/Rounding.h"

#include <bit>
#include <numbers>

namespace firn {

using std::numbers::pi;

/// Refuses an attribute that is out of range, and then returns `least`.
static int64_t checkCount(llvm::StringRef name, int64_t count, int64_t least) {
  if (count >= least && count <= INT32_MAX)
    return count;
  refuse(name + " must be from " + llvm::Twine(least) + " to 2^31 - 1, not " +
         llvm::Twine(count));
  return least;
}

static Tensor audioSpectrogram(Node &node) {
  Tensor samples = node.input(0, 2);
  int64_t size =
      checkCount("window_size", node.attr<int64_t>("window_size"), 2);
  int64_t stride = checkCount("stride", node.attr<int64_t>("stride"), 1);
  bool squared = node.attr<bool>("magnitude_squared", false);

  Tensor hann = map({size}, [&](Indices at) {
    return 0.5 -
           0.5 * elementary::cos(toDouble(at[0]) * (2 * pi / double(size)));
  });
  Index count =
      max(floorDiv(samples.getSize(0) - size, Index(stride)) + 1, Index(0));
  Tensor frames =
      map(checkShape({samples.getSize(1), count, size}), [&](Indices at) {
        return toDouble(samples(at[1] * stride + at[2], at[0])) * hann(at[2]);
      });
  Index length = std::bit_ceil(uint64_t(size));
  return elementwise(
      [&](const Scalar &bin) {
        Scalar power = convert(real(bin) * real(bin) + imag(bin) * imag(bin),
                               dtype::float32());
        return squared ? power : sqrt(power);
      },
      Fourier{.axis = 2, .length = length, .kept = countBins(length)}(frames));
}

static Scalar toMel(const Scalar &hertz) {
  return 1127 * log1p(toDouble(hertz) / 700);
}

/// The orthogonal type-II cosine transform, as a matrix.
static Tensor cosineBasis(int64_t inputs, int64_t outputs) {
  return map({inputs, outputs}, [&](Indices at) {
    return elementary::cos((toDouble(at[0]) + 0.5) * toDouble(at[1]) *
                           (pi / double(inputs))) *
           std::sqrt(2 / double(inputs));
  });
}

static Tensor mfcc(Node &node) {
  Tensor power = node.input(0, 3);
  Scalar rate = node.input(1, 0)();
  double lowest = node.attr<double>("lower_frequency_limit", 20);
  double highest = node.attr<double>("upper_frequency_limit", 4000);
  int64_t filters =
      checkCount("filterbank_channel_count",
                 node.attr<int64_t>("filterbank_channel_count", 40), 1);
  int64_t coefficients =
      checkCount("dct_coefficient_count",
                 node.attr<int64_t>("dct_coefficient_count", 13), 1);
  if (coefficients > filters)
    refuse("dct_coefficient_count exceeds filterbank_channel_count");
  if (!(lowest >= 0 && highest > lowest))
    refuse("the frequency limits must be such that 0 <= lower < upper");
  Index bins = power.getSize(2);
  require(rate > 0, "the sample rate must be positive, not {}", toIndex(rate));
  require(bins >= 2, "the spectrogram must have at least 2 bins, not {}", bins);

  Scalar binWidth = 0.5 * toDouble(rate) / toDouble(bins - 1);
  Scalar first = floor(1.5 + lowest / binWidth),
         last = floor(highest / binWidth);
  Tensor magnitudes = map(power.getShape(), [&](Indices at) {
    return select((at[2] >= first) & (at[2] <= last), sqrt(toDouble(power(at))),
                  0);
  });

  // On this scale, filter c is a triangle from c to c + 2.
  Tensor places = map({bins}, [&](Indices at) {
    return (toMel(at[0] * binWidth) - toMel(lowest)) /
           (toMel(highest) - toMel(lowest)) * (filters + 1);
  });
  Tensor bank = map({bins, filters}, [&](Indices at) {
    return max(1 - abs(places(at[0]) - (at[1] + 1)), 0);
  });
  Tensor loudness =
      elementwise([](const Scalar &x) { return log(max(x, 1e-12)); },
                  contract("ctb,bf->ctf", magnitudes, bank));
  // TensorFlow gives zeros if the upper limit lies beyond the last bin.
  return elementwise(
      [&](const Scalar &x) {
        return convert(select(last < bins, x, 0), dtype::float32());
      },
      contract("ctf,fk->ctk", loudness, cosineBasis(filters, coefficients)));
}

void addAudioRules(RuleTable &rules) {
  rules.add("AudioSpectrogram", "float32 -> float32", audioSpectrogram);
  rules.add("Mfcc", "float32, int32 -> float32", mfcc);
}

} // namespace firn
