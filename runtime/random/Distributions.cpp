// Gamma and Poisson variates. Each result is drawn by rejection, from a stretch
// of the stream of its own, and uses the numbers in TensorFlow's order.

#include "runtime/core/Parallel.h"
#include "runtime/random/Words.h"

#include <math.h>

#pragma clang fp contract(off)

namespace firn::rt {
namespace {

/// Hands out each pair of numbers from last to first.
class Draws {
public:
  Draws(const Words::Stream &stream, uint64_t block) : words(stream, block) {}

  double takeUniform() {
    return uniforms.take([&] {
      return Words::Pair<double>{words.takeUniform<double>(),
                                 words.takeUniform<double>()};
    });
  }
  double takeNormal() {
    return normals.take([&] { return words.takeNormals<double>(); });
  }

private:
  struct Held {
    double take(auto draw) {
      isFull = !isFull;
      return isFull ? (pair = draw()).second : pair.first;
    }
    Words::Pair<double> pair = {};
    bool isFull = false;
  };

  Words words;
  Held uniforms, normals;
};

/// Marsaglia and Tsang, "A simple method for generating gamma variables".
struct Gamma {
  static constexpr char Failure[] = "element {} of alpha is NaN or negative";

  /// Returns false if no attempt can succeed.
  bool draw(Draws &draws, double &result) const {
    if (alpha == 1) {
      result = -log1p(-draws.takeUniform());
      return true;
    }
    while (d > 0) {
      double x = draws.takeNormal(), root = 1 + c * x;
      if (root <= 0)
        continue;
      double v = root * root * root, u = draws.takeUniform();
      if (u < 1 - 0.0331 * (x * x) * (x * x) ||
          log(u) < x * x / 2 + d * (1 - v + log(v))) {
        result =
            alpha < 1 ? d * v * pow(draws.takeUniform(), 1 / alpha) : d * v;
        return true;
      }
    }
    return false;
  }

  double alpha;
  /// A shape below 1 is drawn as the one that is 1 more, and then scaled down.
  double d = alpha + (alpha < 1 ? 2. / 3 : -1. / 3), c = 1. / 3 / sqrt(d);
};

struct Poisson {
  static constexpr char Failure[] =
      "element {} of the rate is NaN, or too large for the result's dtype";

  bool draw(Draws &draws, double &result) const {
    if (rate < 10) {
      result = 0;
      for (double product = draws.takeUniform(); product > chanceOfNone;
           product *= draws.takeUniform())
        ++result;
      return true;
    }
    if (rate == INFINITY) {
      result = rate;
      return true;
    }
    // Only a rate well beyond `largest` can need this many.
    constexpr int MostAttempts = 1 << 20;
    for (int attempt = 0; attempt < MostAttempts; ++attempt)
      if (tryOnce(draws, result))
        return true;
    return false;
  }

  /// Hörmann, "The transformed rejection method for generating Poisson random
  /// variables".
  bool tryOnce(Draws &draws, double &k) const {
    double u = draws.takeUniform() - 0.5, v = draws.takeUniform();
    double margin = 0.5 - fabs(u);
    k = floor((2 * a / margin + b) * u + rate + 0.43);
    if (!(k >= 0 && k <= largest) || (margin < 0.013 && v > margin))
      return false;
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
      return true;
    double hat = 1.1239 + 1.1328 / (b - 3.4);
    int sign;
    return log(v * hat / (a / (margin * margin) + b)) <=
           k * log(rate) - rate - lgamma_r(k + 1, &sign);
  }

  double rate, largest;
  double chanceOfNone = exp(-rate);
  double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
};

/// `results` is [samples, count], but takes the stream column by column.
/// `getLaw` takes the number of a column.
void fill(firn_instance *instance, const char *node,
          const Words::Stream &stream, int64_t samples, int64_t count,
          double *results, auto getLaw) {
  constexpr int64_t BlocksPerResult = 256, CyclesPerResult = 200;
  auto fillSome = [&](int64_t at, int64_t end) {
    while (at < end) {
      int64_t column = at / samples;
      auto law = getLaw(column);
      for (int64_t row = at % samples; row < samples && at < end; ++row) {
        Draws draws(stream, at++ * BlocksPerResult);
        if (!law.draw(draws, results[row * count + column]))
          return firn_rt_fail(instance, node, law.Failure, &column);
      }
    }
  };
  parallelFor(instance, samples * count, samples * count * CyclesPerResult,
              fillSome);
}

} // namespace

extern "C" void firn_rt_random_gamma(firn_instance *instance, const char *node,
                                     const Words::Stream *stream,
                                     int64_t samples, int64_t count,
                                     const double *alphas, double *results) {
  fill(instance, node, *stream, samples, count, results,
       [&](int64_t i) { return Gamma{alphas[i]}; });
}

/// A result above `largest` is drawn again.
extern "C" void firn_rt_random_poisson(firn_instance *instance,
                                       const char *node,
                                       const Words::Stream *stream,
                                       int64_t samples, int64_t count,
                                       const double *rates, double largest,
                                       double *results) {
  fill(instance, node, *stream, samples, count, results,
       [&](int64_t i) { return Poisson{rates[i], largest}; });
}

} // namespace firn::rt
