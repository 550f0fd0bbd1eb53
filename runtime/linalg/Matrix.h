// Views of matrices, and the two operations in which the decompositions spend
// their time: a product, and a triangular solve that recurses onto it.

#ifndef FIRN_RUNTIME_LINALG_MATRIX_H
#define FIRN_RUNTIME_LINALG_MATRIX_H

#include "runtime/core/Vector.h"

namespace firn::rt {

/// Strides may be negative. Whatever is written has a column stride of 1.
template <typename T> struct Matrix {
  T *data;
  int64_t rows, columns, rowStride = columns, columnStride = 1;

  T &operator()(int64_t i, int64_t j) const {
    return data[i * rowStride + j * columnStride];
  }
  T *row(int64_t i) const { return data + i * rowStride; }

  Matrix block(int64_t i, int64_t j, int64_t height, int64_t width) const {
    return {&(*this)(i, j), height, width, rowStride, columnStride};
  }
  Matrix top(int64_t count) const { return block(0, 0, count, columns); }
  Matrix below(int64_t i) const { return block(i, 0, rows - i, columns); }
  Matrix left(int64_t count) const { return block(0, 0, rows, count); }
  Matrix after(int64_t j) const { return block(0, j, rows, columns - j); }

  Matrix transposed() const {
    return {data, columns, rows, columnStride, rowStride};
  }
  Matrix upsideDown() const {
    return {row(rows - 1), rows, columns, -rowStride, columnStride};
  }
};

/// The recursions end at blocks of this size, which are done row by row.
inline constexpr int64_t LeafSize = 8;

/// Where a recursion cuts `size`: near the middle, at a whole number of leaves.
inline int64_t findCut(int64_t size) {
  int64_t unit = size >= 4 * LeafSize ? 2 * LeafSize : LeafSize;
  return (size / 2 + unit - 1) / unit * unit;
}

template <typename T>
[[gnu::noinline]] void copy(const Matrix<T> &from, const Matrix<T> &to) {
  for (int64_t i = 0; i < from.rows; ++i)
    for (int64_t j = 0; j < from.columns; ++j)
      to.row(i)[j] = from(i, j);
}

template <typename T, int64_t Count = Lanes<T>>
T addLanes(const Vector<T, Count> &x) {
  if constexpr (Count == 2)
    return x[0] + x[1];
  else
    return addLanes<T, Count / 2>(x.lo + x.hi);
}

/// Calls `step(to[j], from[j])` for j below `count`, in ever narrower vectors.
template <int64_t Width, typename T, typename Step>
[[gnu::always_inline]] inline void zipRows(T *to, T *from, int64_t count,
                                           Step step) {
  int64_t j = 0;
  for (; j + Width <= count; j += Width) {
    Vector<T, Width> x, y;
    loadVector(x, to + j);
    loadVector(y, from + j);
    step(x, y);
    storeVector(y, from + j);
    storeVector(x, to + j);
  }
  if constexpr (Width > 1)
    if (j < count)
      zipRows<Width / 2>(to + j, from + j, count - j, step);
}

template <typename T>
void subtractMultiple(T *to, T factor, T *from, int64_t count) {
  zipRows<Lanes<T>>(to, from, count,
                    [&](auto &x, auto &y) { x -= factor * y; });
}

template <typename T> void divideRow(T *row, T divisor, int64_t count) {
  zipRows<Lanes<T>>(row, row, count, [&](auto &x, auto &) { x /= divisor; });
}

/// Subtracts `a` times `panel` from `c`, which is at most a vector wide.
template <typename T>
void subtractPanel(const Matrix<T> &c, const Matrix<T> &a,
                   const Vector<T> *panel) {
  // Six sums fill the registers of AVX2, and nearly hide an FMA's latency.
  constexpr int64_t Height = 6;
  for (int64_t top = 0; top < c.rows; top += Height) {
    int64_t height = c.rows - top < Height ? c.rows - top : Height;
    Vector<T> sums[Height] = {};
    const T *rows[Height];
#pragma unroll
    for (int64_t i = 0; i < Height; ++i)
      rows[i] = a.row(top + (i < height ? i : 0));
    for (int64_t k = 0; k < a.columns; ++k)
#pragma unroll
      for (int64_t i = 0; i < Height; ++i)
        sums[i] += rows[i][k * a.columnStride] * panel[k];

    Vector<T> results[Height];
#pragma unroll
    for (int64_t i = 0; i < Height; ++i)
      results[i] = sums[i];
    for (int64_t i = 0; i < height; ++i)
      zipRows<Lanes<T>>(c.row(top + i), reinterpret_cast<T *>(results + i),
                        c.columns, [](auto &x, auto &y) { x -= y; });
  }
}

/// c -= a b
template <typename T>
[[gnu::noinline]] void subtractProduct(const Matrix<T> &c, const Matrix<T> &a,
                                       const Matrix<T> &b) {
  // A panel of `b` stays in L1, and a block of `a` in L2.
  constexpr int64_t Depth = 256, Height = 1536 / sizeof(T);
  Vector<T> panel[Depth];
  auto least = [](int64_t x, int64_t y) { return x < y ? x : y; };
  for (int64_t k = 0; k < a.columns; k += Depth)
    for (int64_t i = 0; i < c.rows; i += Height)
      for (int64_t j = 0; j < c.columns; j += Lanes<T>) {
        int64_t depth = least(Depth, a.columns - k),
                height = least(Height, c.rows - i),
                width = least(Lanes<T>, c.columns - j);
        if (width == Lanes<T> && b.columnStride == 1) {
          for (int64_t r = 0; r < depth; ++r)
            loadVector(panel[r], b.row(k + r) + j);
        } else {
          __builtin_memset(panel, 0, depth * sizeof *panel);
          copy(b.block(k, j, depth, width),
               {reinterpret_cast<T *>(panel), depth, width, Lanes<T>});
        }
        subtractPanel(c.block(i, j, height, width),
                      a.block(i, k, height, depth), panel);
      }
}

enum class Diagonal : bool { Stored, Ones };

/// Replaces `b` with the x for which l x = b. Reads the lower triangle only.
template <typename T>
[[gnu::noinline]] void solveLower(const Matrix<T> &l, const Matrix<T> &b,
                                  Diagonal diagonal) {
  if (l.rows > LeafSize) {
    int64_t cut = findCut(l.rows);
    solveLower(l.top(cut).left(cut), b.top(cut), diagonal);
    subtractProduct(b.below(cut), l.below(cut).left(cut), b.top(cut));
    return solveLower(l.below(cut).after(cut), b.below(cut), diagonal);
  }
  for (int64_t i = 0; i < l.rows; ++i) {
    for (int64_t k = 0; k < i; ++k)
      subtractMultiple(b.row(i), l(i, k), b.row(k), b.columns);
    if (diagonal == Diagonal::Stored)
      divideRow(b.row(i), l(i, i), b.columns);
  }
}

/// An upper triangle is a lower one when read from its last corner.
template <typename T> void solveUpper(const Matrix<T> &u, const Matrix<T> &b) {
  solveLower(u.upsideDown().transposed().upsideDown().transposed(),
             b.upsideDown(), Diagonal::Stored);
}

} // namespace firn::rt

#endif
