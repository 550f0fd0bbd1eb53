// Moves lines of a tensor into the lanes of vectors, and back.

#ifndef FIRN_RUNTIME_SPECTRA_SIGNAL_H
#define FIRN_RUNTIME_SPECTRA_SIGNAL_H

#include "runtime/spectra/Butterflies.h"

namespace firn::rt {

/// What a transform reads or writes: a tensor [outer, length, inner], along its
/// middle axis. Positions from `length` on read as 0, and are not written.
template <typename T> struct Signal {
  T *data;
  int64_t length;
  /// If so, imaginary parts read as 0 and are not written.
  bool isReal = false;
  bool conjugate = false;
  T scale = 1;
  /// If not null, a factor for each position. It is applied next to the
  /// transform, and the conjugation and the scale next to the data.
  Complex<T> *weights = nullptr;

  void skip(int64_t lines) { data += lines * length * (isReal ? 1 : 2); }
};

/// A line for each lane. Point t of a line is at position `first + t * step`.
template <typename T> struct Tile {
  int64_t outer[Lanes<T>], inner[Lanes<T>], first[Lanes<T>];
  /// The lanes in use.
  int64_t count;
  int64_t innerSize, step, length;
};

/// Each round rotates the bits of an element's place in the square by one.
template <typename T>
[[gnu::always_inline]] inline void transpose(Vector<T> *square) {
  constexpr int64_t Half = Lanes<T> / 2;
#pragma unroll
  for (int64_t round = 1; round < Lanes<T>; round *= 2) {
    Vector<T> next[Lanes<T>];
#pragma unroll
    for (int64_t i = 0; i < Half; ++i) {
      Vector<T, 2 * Lanes<T>> both = 0;
      both.lo = square[2 * i];
      both.hi = square[2 * i + 1];
      next[i] = both.even;
      next[Half + i] = both.odd;
    }
#pragma unroll
    for (int64_t i = 0; i < Lanes<T>; ++i)
      square[i] = next[i];
  }
}

enum class Direction : bool { Load, Store };

/// Copies between a tile's lines in `signal` and `points`.
template <typename T, Direction Way> class Transfer {
public:
  /// With `isShared`, all lines lie in the one row that `signal` has.
  Transfer(const Signal<T> &signal, const Tile<T> &tile, bool isShared = false)
      : isReal(signal.isReal), count(tile.count), length(tile.length) {
    int64_t width = isReal ? 1 : 2, innerSize = isShared ? 1 : tile.innerSize;
    stride = tile.step * innerSize * width;
    shortest = count == Lanes<T> ? length : 0;
    for (int64_t lane = 0; lane < count; ++lane) {
      int64_t offset = tile.first[lane];
      if (!isShared)
        offset = (tile.outer[lane] * signal.length + offset) * innerSize +
                 tile.inner[lane];
      lines[lane] = signal.data + offset * width;
      int64_t left = signal.length - tile.first[lane];
      ends[lane] = left > (length - 1) * tile.step
                       ? length
                       : (left + tile.step - 1) / tile.step;
      shortest = ends[lane] < shortest ? ends[lane] : shortest;
      longest = ends[lane] > longest ? ends[lane] : longest;
      areAdjacent &= lines[lane] == lines[0] + lane * width;
    }
  }

  [[gnu::noinline]] void run(Points<T> *points) const {
    int64_t done =
        isReal ? moveVectors<true>(points) : moveVectors<false>(points);
    if (Way == Direction::Load)
      for (int64_t t = done; t < length; ++t)
        points[t] = {};
    // A block finishes each cache line that it touches, so that lines a power
    // of two apart do not evict each other halfway.
    for (; done < longest; done += Lanes<T>)
      for (int64_t lane = 0; lane < count; ++lane) {
        int64_t end =
            done + Lanes<T> < ends[lane] ? done + Lanes<T> : ends[lane];
        T *line = lines[lane], *parts = reinterpret_cast<T *>(points) + lane;
        for (int64_t t = done; t < end; ++t) {
          move(parts[2 * t * Lanes<T>], line[t * stride]);
          if (!isReal)
            move(parts[(2 * t + 1) * Lanes<T>], line[t * stride + 1]);
        }
      }
  }

private:
  static void move(T &inLane, T &inMemory) {
    if (Way == Direction::Load)
      inLane = inMemory;
    else
      inMemory = inLane;
  }

  /// Moves the first points as whole vectors, if the layout allows. Returns how
  /// many.
  template <bool IsReal> int64_t moveVectors(Points<T> *points) const {
    constexpr int64_t Width = IsReal ? 1 : 2, Block = Lanes<T> / Width;
    int64_t t = 0;
    if (areAdjacent)
      for (; t < shortest; ++t)
        moveAdjacent<IsReal>(points[t], lines[0] + t * stride);
    else if (stride == Width)
      for (; t + Block <= shortest; t += Block)
        moveTransposed<IsReal>(points + t, t * Width);
    return t;
  }

  /// For contiguous lines: a vector of each, from `offset` on.
  template <bool IsReal>
  void moveTransposed(Points<T> *points, int64_t offset) const {
    auto getPart = [&](int64_t i) -> Vector<T> & {
      return IsReal  ? points[i].re
             : i % 2 ? points[i / 2].im
                     : points[i / 2].re;
    };
    Vector<T> square[Lanes<T>];
#pragma unroll
    for (int64_t i = 0; i < Lanes<T>; ++i)
      if (Way == Direction::Load)
        loadVector(square[i], lines[i] + offset);
      else
        square[i] = getPart(i);
    transpose<T>(square);
#pragma unroll
    for (int64_t i = 0; i < Lanes<T>; ++i)
      if (Way == Direction::Store)
        storeVector(square[i], lines[i] + offset);
      else if (IsReal)
        points[i] = {square[i], 0};
      else
        getPart(i) = square[i];
  }

  /// For lines that lie side by side: a point of each, from `run`.
  template <bool IsReal> static void moveAdjacent(Points<T> &point, T *run) {
    Vector<T, 2 * Lanes<T>> pairs = 0;
    if (Way == Direction::Load && IsReal) {
      loadVector(point.re, run);
      point.im = 0;
    } else if (Way == Direction::Load) {
      loadVector(pairs, run);
      point = {pairs.even, pairs.odd};
    } else if (IsReal) {
      storeVector(point.re, run);
    } else {
      pairs.even = point.re;
      pairs.odd = point.im;
      storeVector(pairs, run);
    }
  }

  T *lines[Lanes<T>];
  int64_t ends[Lanes<T>];
  bool isReal, areAdjacent = true;
  int64_t count, length, stride;
  /// The least and the greatest of `ends`, where a lane not in use ends at 0.
  int64_t shortest, longest = 0;
};

template <typename T>
void applyWeights(const Signal<T> &signal, const Tile<T> &tile,
                  Points<T> *points, Points<T> *spare) {
  if (!signal.weights)
    return;
  Signal<T> weights{&signal.weights->re, signal.length};
  Transfer<T, Direction::Load>(weights, tile, /*isShared=*/true).run(spare);
  for (int64_t t = 0; t < tile.length; ++t)
    points[t] = points[t] * spare[t];
}

template <typename T>
void applyScale(const Signal<T> &signal, const Tile<T> &tile,
                Points<T> *points) {
  T forRe = signal.scale, forIm = signal.conjugate ? -forRe : forRe;
  if (forIm != 1)
    for (int64_t t = 0; t < tile.length; ++t)
      points[t] = {points[t].re * forRe, points[t].im * forIm};
}

template <typename T>
void load(const Signal<T> &signal, const Tile<T> &tile, Points<T> *points,
          Points<T> *spare) {
  Transfer<T, Direction::Load>(signal, tile).run(points);
  applyScale(signal, tile, points);
  applyWeights(signal, tile, points, spare);
}

template <typename T>
void store(const Signal<T> &signal, const Tile<T> &tile, Points<T> *points,
           Points<T> *spare) {
  applyWeights(signal, tile, points, spare);
  applyScale(signal, tile, points);
  Transfer<T, Direction::Store>(signal, tile).run(points);
}

} // namespace firn::rt

#endif
