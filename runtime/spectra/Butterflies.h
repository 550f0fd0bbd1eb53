// Stockham's Fourier transform, on as many independent lines at once as a
// vector has lanes. Lanes never mix, so there is no shuffle at any radix.

#ifndef FIRN_RUNTIME_SPECTRA_BUTTERFLIES_H
#define FIRN_RUNTIME_SPECTRA_BUTTERFLIES_H

#include "runtime/core/Vector.h"

#include <math.h>

namespace firn::rt {

/// The work at a prime radix grows with its square. Beyond this one,
/// Bluestein's convolution is quicker.
inline constexpr int64_t MaxRadix = 127;

template <typename T> struct Complex {
  T re, im;

  Complex operator+(const Complex &b) const { return {re + b.re, im + b.im}; }
  Complex operator-(const Complex &b) const { return {re - b.re, im - b.im}; }
  template <typename U> Complex operator*(const Complex<U> &b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  Complex scaled(float factor) const { return {re * factor, im * factor}; }
  Complex conjugated() const { return {re, -im}; }
  Complex timesMinusI() const { return {im, -re}; }
};

/// One point of each line.
template <typename T> using Points = Complex<Vector<T>>;

/// One round of decimation in frequency, at a radix that divides `length /
/// done`. `done` is the product of the earlier radices.
template <typename T> struct Stage {
  int64_t length, done;
  /// exp(-2 pi i k / length) for each k below `length`.
  const Complex<T> *roots;
  const Points<T> *from;
  Points<T> *to;

  /// Calls `butterfly(in, out)`, where `in(r)` gives a point and `out(k, x)`
  /// takes one.
  template <typename Butterfly>
  void forEach(int64_t radix, Butterfly butterfly) const {
    auto [length, done, roots, from, to] = *this;
    int64_t span = length / radix;
    for (int64_t group = 0; group < span; group += done)
      for (int64_t q = 0; q < done; ++q)
        butterfly([&](int64_t r) { return from[group + q + r * span]; },
                  [&](int64_t k, const Points<T> &x) {
                    to[group * radix + q + k * done] =
                        k ? x * roots[group * k] : x;
                  });
  }

  [[gnu::noinline]] void runTwo() const {
    forEach(2, [](auto in, auto out) __attribute__((always_inline)) {
      Points<T> a = in(0), b = in(1);
      out(0, a + b);
      out(1, a - b);
    });
  }

  /// Calls `out(k, x)` with the transform of four points.
  template <typename Out>
  static void four(const Points<T> &p, const Points<T> &q, const Points<T> &r,
                   const Points<T> &s, Out out) {
    Points<T> a = p + r, b = p - r, c = q + s, d = (q - s).timesMinusI();
    out(0, a + c);
    out(1, b + d);
    out(2, a - c);
    out(3, b - d);
  }

  [[gnu::noinline]] void runFour() const {
    forEach(4, [](auto in, auto out) __attribute__((always_inline)) {
      four(in(0), in(1), in(2), in(3), out);
    });
  }

  [[gnu::noinline]] void runEight() const {
    forEach(8, [](auto in, auto out) __attribute__((always_inline)) {
      constexpr Complex<T> Eighth = {T(M_SQRT1_2), T(-M_SQRT1_2)};
      Points<T> p = in(0) - in(4), q = (in(1) - in(5)) * Eighth;
      Points<T> r = in(2) - in(6), s = (in(3) - in(7)) * Eighth;
      four(in(0) + in(4), in(1) + in(5), in(2) + in(6), in(3) + in(7),
           [&](int64_t k, const Points<T> &x) { out(2 * k, x); });
      four(p, q, r.timesMinusI(), s.timesMinusI(),
           [&](int64_t k, const Points<T> &x) { out(2 * k + 1, x); });
    });
  }

  /// Points r and radix - r meet conjugate roots, which halves the work. A
  /// radix that is given as `Fixed` gets unrolled code.
  template <int64_t Fixed = 0>
  [[gnu::noinline]] void runOdd(int64_t given = Fixed) const {
    constexpr int64_t Most = Fixed ? Fixed : MaxRadix;
    const int64_t radix = Fixed ? Fixed : given, half = radix / 2;
    Complex<T> turns[Most];
    for (int64_t k = 0; k < radix; ++k)
      turns[k] = roots[length / radix * k];

    forEach(radix, [&](auto in, auto out) __attribute__((always_inline)) {
      Points<T> sums[Most / 2], differences[Most / 2];
      Points<T> first = in(0), total = first;
#pragma unroll Fixed ? Fixed / 2 : 1
      for (int64_t r = 0; r < half; ++r) {
        sums[r] = in(r + 1) + in(radix - 1 - r);
        differences[r] = in(r + 1) - in(radix - 1 - r);
        total = total + sums[r];
      }
      out(0, total);
#pragma unroll Fixed ? Fixed / 2 : 1
      for (int64_t k = 1; k <= half; ++k) {
        Points<T> even = first, odd = {};
        int64_t turn = 0;
#pragma unroll Fixed ? Fixed / 2 : 1
        for (int64_t r = 0; r < half; ++r) {
          turn += turn + k < radix ? k : k - radix;
          auto [cosine, sine] = turns[turn];
          even.re += sums[r].re * cosine;
          even.im += sums[r].im * cosine;
          odd.re += differences[r].re * sine;
          odd.im += differences[r].im * sine;
        }
        out(k, even - odd.timesMinusI());
        out(radix - k, even + odd.timesMinusI());
      }
    });
  }
};

/// The least prime factor of `n`, which is at least 2; or some number above
/// MaxRadix, if that factor is.
inline int64_t leastFactor(int64_t n) {
  int64_t factor = 2;
  while (factor <= MaxRadix && n % factor)
    ++factor;
  return factor;
}

/// Transforms `points`, and swaps it with `spare` as needed to leave the result
/// there. No prime factor of `length` exceeds MaxRadix.
template <typename T>
void transformLines(int64_t length, const Complex<T> *roots, Points<T> *&points,
                    Points<T> *&spare) {
  for (int64_t done = 1; done < length;) {
    int64_t left = length / done;
    int64_t radix = left % 4 ? leastFactor(left) : left % 8 ? 4 : 8;
    Stage<T> stage{length, done, roots, points, spare};
    if (radix == 8)
      stage.runEight();
    else if (radix == 4)
      stage.runFour();
    else if (radix == 2)
      stage.runTwo();
    else if (radix == 3)
      stage.template runOdd<3>();
    else if (radix == 5)
      stage.template runOdd<5>();
    else
      stage.runOdd(radix);
    done *= radix;
    spare = points;
    points = stage.to;
  }
}

} // namespace firn::rt

#endif
