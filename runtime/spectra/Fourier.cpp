// Fourier transforms of any length along one axis, in O(n log n).
//
// Many short lines are transformed side by side. A long or lonely line is
// folded into a matrix, whose columns and rows are such lines (the four-step
// method). A length with a large prime factor becomes a convolution of a length
// with small ones (Bluestein).

#include "runtime/core/Parallel.h"
#include "runtime/spectra/Signal.h"

#include <math.h>

namespace firn::rt {
namespace {

/// The two buffers of a tile this long take half a megabyte, and stay in L2.
constexpr int64_t MaxUnfoldedLength = 2048;
/// Below this, the second pass of a folded line costs more than idle lanes do.
constexpr int64_t MinFoldedLength = 256;

/// exp(-2 pi i k / n) for 0 <= k < n, as the product of an entry of each of two
/// tables. They are so short that no plan is worth keeping between calls.
class Roots {
public:
  [[gnu::noinline]] Roots(firn_instance *instance, const char *node, int64_t n)
      : bits((64 - __builtin_clzll(n)) / 2), fine(int64_t(1) << bits),
        tables(instance, node, fine + (n >> bits) + 1) {
    for (int64_t i = 0; tables && i <= fine + (n >> bits); ++i)
      tables[i] = compute(i < fine ? i : (i - fine) << bits, n);
  }

  bool failed() const { return !tables; }

  template <typename T> Complex<T> get(int64_t k) const {
    auto [re, im] = tables[k & (fine - 1)] * tables[fine + (k >> bits)];
    return {T(re), T(im)};
  }

private:
  /// Whole quarter turns are taken out first, and so are exact.
  static Complex<double> compute(int64_t k, int64_t n) {
    int64_t quarters = 4 * k / n;
    double angle = M_PI_2 * double(4 * k - quarters * n) / double(n);
    Complex<double> root{cos(angle), -sin(angle)};
    for (; quarters; --quarters)
      root = root.timesMinusI();
    return root;
  }

  int bits;
  int64_t fine;
  Scratch<Complex<double>> tables;
};

/// Multiplies point t of each line by the root `tile.first * t`.
template <typename T>
[[gnu::noinline]] void twist(const Roots &roots, const Tile<T> &tile,
                             Points<T> *points, Points<T> *spare) {
  auto lookUp = [&](int64_t t, Points<T> &factors) {
    factors = {};
    T *parts = reinterpret_cast<T *>(&factors);
    for (int64_t lane = 0; lane < tile.count; ++lane) {
      auto [re, im] = roots.get<T>(tile.first[lane] * t);
      parts[lane] = re;
      parts[Lanes<T> + lane] = im;
    }
  };
  // Only the roots at the start of each block, and within one, are looked up.
  auto block = int64_t(sqrt(double(tile.length)));
  for (int64_t t = 0; t < block; ++t)
    lookUp(t, spare[t]);
  for (int64_t begin = 0; begin < tile.length; begin += block) {
    Points<T> base;
    lookUp(begin, base);
    for (int64_t t = 0; t < block && begin + t < tile.length; ++t)
      points[begin + t] = points[begin + t] * (base * spare[t]);
  }
}

/// Given the transform of z[t] = x[2t] + i x[2t+1], gives the first `half + 1`
/// points of that of the real x. `roots` are those of the length of x.
template <typename T>
void unpackReal(const Complex<T> *roots, int64_t half, Points<T> *points) {
  points[half] = points[0];
  for (int64_t k = 0; 2 * k <= half; ++k) {
    Points<T> a = points[k].scaled(0.5),
              b = points[half - k].scaled(0.5).conjugated();
    Points<T> even = a + b, odd = (a - b).timesMinusI() * roots[k];
    points[k] = even + odd;
    points[half - k] = (even - odd).conjugated();
  }
}

/// The largest divisor of `n` that is at most its square root, or nearly so.
/// Returns 0 if `n` has a prime factor above MaxRadix.
int64_t findFold(int64_t n) {
  int64_t factors[64], count = 0;
  for (; n > 1; n /= factors[count++])
    if ((factors[count] = leastFactor(n)) > MaxRadix)
      return 0;
  int64_t a = 1, b = 1;
  while (count)
    (a < b ? a : b) *= factors[--count];
  return a < b ? a : b;
}

/// The least number from `n` on that has no prime factor above 5.
int64_t roundUpToSmooth(int64_t n) {
  int64_t best = 2 * n;
  for (int64_t fives = 1; fives < best; fives *= 5)
    for (int64_t odd = fives; odd < best; odd *= 3) {
      int64_t candidate = odd;
      while (candidate < n)
        candidate *= 2;
      best = candidate < best ? candidate : best;
    }
  return best;
}

/// Forward transforms of `outer * inner` lines.
template <typename T> struct Fourier {
  firn_instance *instance;
  const char *node;
  int64_t outer, inner;

  /// A chunk is small enough for what lies between two passes to stay in cache.
  void runInChunks(int64_t n, Signal<T> from, Signal<T> to) const {
    if (!inner || !to.length)
      return;
    constexpr int64_t PointsPerThread = 1 << 15;
    int64_t rows = (PointsPerThread / (Lanes<T> * n * inner) + 1) * Lanes<T> *
                   instance->threads;
    for (int64_t left = outer; left > 0; left -= rows) {
      int64_t count = left < rows ? left : rows;
      Fourier{instance, node, count, inner}.run(n, from, to);
      from.skip(count * inner);
      to.skip(count * inner);
    }
  }

private:
  [[gnu::noinline]] void run(int64_t n, const Signal<T> &from,
                             const Signal<T> &to) const {
    int64_t fold = findFold(n);
    if (!fold)
      return convolve(n, from, to);
    // Pairs of real points make a complex signal of half the length.
    if (from.isReal && !from.conjugate && !from.weights && inner == 1 &&
        n % 2 == 0 && from.length % 2 == 0 && to.length <= n / 2 + 1 &&
        isDirect(n / 2))
      return pass(n / 2, 1, {from.data, from.length / 2}, to,
                  Finish::UnpackReal);
    if (isDirect(n))
      return pass(n, 1, from, to, Finish::Nothing);

    Scratch<T> middle(instance, node, 2 * outer * n * inner);
    if (!middle)
      return;
    pass(fold, n / fold, from, {middle, n}, Finish::TwistAndTranspose);
    pass(n / fold, fold, {middle, n}, to, Finish::Nothing);
  }

  enum class Finish : uint8_t { Nothing, TwistAndTranspose, UnpackReal };

  bool isDirect(int64_t n) const {
    return n < MinFoldedLength ||
           (n <= MaxUnfoldedLength && 3 * outer * inner >= Lanes<T>);
  }

  /// Transforms the columns of each line, seen as a matrix [length, columns].
  [[gnu::noinline]] void pass(int64_t length, int64_t columns,
                              const Signal<T> &from, const Signal<T> &to,
                              Finish finish) const {
    bool unpacks = finish == Finish::UnpackReal;
    int64_t step = unpacks ? 2 : columns;
    Roots whole(instance, node, length * step);
    Scratch<Complex<T>> roots(instance, node, 2 * length);
    if (whole.failed() || !roots)
      return;
    for (int64_t k = 0; k < length; ++k)
      roots[k] = whole.get<T>(k * step);
    for (int64_t k = 0; unpacks && 2 * k <= length; ++k)
      roots[length + k] = whole.get<T>(k);

    constexpr int64_t CyclesPerPoint = 6;
    int64_t lines = outer * columns * inner;
    auto runTile = [&](int64_t number, Points<T> *points) {
      Points<T> *spare = points + length + 1;
      Tile<T> tile = getTile(number * Lanes<T>, length, columns);
      load(from, tile, points, spare);
      transformLines<T>(length, roots, points, spare);
      if (unpacks) {
        unpackReal<T>(roots + length, length, points);
        ++tile.length;
      } else if (finish == Finish::TwistAndTranspose) {
        twist(whole, tile, points, spare);
        tile.step = 1;
        for (int64_t lane = 0; lane < tile.count; ++lane)
          tile.first[lane] *= length;
      }
      store(to, tile, points, spare);
    };
    parallelForWithWorkspace<Points<T>>(
        instance, node, (lines + Lanes<T> - 1) / Lanes<T>,
        lines * length * CyclesPerPoint, 2 * (length + 1), runTile);
  }

  Tile<T> getTile(int64_t line, int64_t length, int64_t columns) const {
    Tile<T> tile{.innerSize = inner, .step = columns, .length = length};
    int64_t i = line % inner, column = line / inner % columns,
            o = line / inner / columns;
    for (; tile.count < Lanes<T> && o < outer; ++tile.count) {
      tile.outer[tile.count] = o;
      tile.first[tile.count] = column;
      tile.inner[tile.count] = i;
      if (++i == inner)
        i = 0, ++column;
      if (column == columns)
        column = 0, ++o;
    }
    return tile;
  }

  /// With the chirp c[k] = exp(-pi i k^2 / n), the transform of x is c times
  /// the convolution of c x with conj(c).
  [[gnu::noinline]] void convolve(int64_t n, Signal<T> from,
                                  Signal<T> to) const {
    int64_t m = roundUpToSmooth(2 * n - 1);
    Roots roots(instance, node, 2 * n);
    Scratch<Complex<T>> chirp(instance, node, n), filter(instance, node, m),
        response(instance, node, m);
    Scratch<T> product(instance, node, 2 * outer * m * inner);
    if (roots.failed() || !chirp || !filter || !response || !product)
      return;
    memset(filter + n, 0, (m - n) * sizeof(Complex<T>));
    for (int64_t k = 0, square = 0; k < n; ++k) {
      chirp[k] = roots.get<T>(square);
      filter[k] = filter[k ? m - k : 0] = chirp[k].conjugated();
      square += 2 * k + 1;
      square -= square < 2 * n ? 0 : 2 * n;
    }
    Fourier{instance, node, 1, 1}.run(
        m, {&filter[0].re, m},
        {.data = &response[0].re, .length = m, .scale = T(1) / T(m)});

    from.weights = chirp;
    run(m, from,
        {.data = product, .length = m, .conjugate = true, .weights = response});
    // The inverse is a forward transform between two conjugations.
    to.weights = filter;
    to.conjugate = !to.conjugate;
    run(m, {product, m}, to);
  }
};

} // namespace
} // namespace firn::rt

using namespace firn::rt;

/// Transforms the middle axis of `input`, [outer, inputLength, inner], into
/// that of `output`. The input is extended with zeros to `length` points, and
/// the output is the first `outputLength` of them. No size is negative, and
/// neither of those lengths exceeds `length`.
#define FIRN_DEFINE_FFT(NAME, T)                                               \
  extern "C" void NAME(firn_instance *instance, const char *node, T *input,    \
                       int64_t outer, int64_t inner, int64_t length,           \
                       int64_t inputLength, int64_t outputLength,              \
                       int64_t isInputReal, int64_t isOutputReal,              \
                       int64_t isInverse, T *output) {                         \
    bool conjugate = isInverse;                                                \
    Fourier<T>{instance, node, outer, inner}.runInChunks(                      \
        length, {input, inputLength, bool(isInputReal), conjugate},            \
        {output, outputLength, bool(isOutputReal), conjugate,                  \
         isInverse ? T(1) / T(length) : 1});                                   \
  }
FIRN_DEFINE_FFT(firn_rt_fft_float32, float)
FIRN_DEFINE_FFT(firn_rt_fft_float64, double)
