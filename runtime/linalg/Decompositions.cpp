// LU and Cholesky decompositions of batches of matrices, and what is computed
// from them. Each halves its matrix, so that most work is in large products.

#include "runtime/core/Parallel.h"
#include "runtime/linalg/Matrix.h"

#include <math.h>

namespace firn::rt {
namespace {

/// Gaussian elimination with partial pivoting. It leaves L and U in `a`, and
/// exchanges the rows of `rhs` along with those of `a`.
template <typename T> struct Elimination {
  Matrix<T> a, rhs;
  bool isOdd = false, isSingular = false;

  /// Factors columns [first, first + count).
  [[gnu::noinline]] void run(int64_t first, int64_t count) {
    if (count <= LeafSize) {
      for (int64_t k = first; k < first + count; ++k)
        eliminate(k, first + count);
      return;
    }
    int64_t cut = findCut(count);
    run(first, cut);
    Matrix<T> panel = a.below(first).after(first).left(count);
    Matrix<T> u = panel.top(cut).after(cut);
    solveLower(panel.top(cut).left(cut), u, Diagonal::Ones);
    subtractProduct(panel.below(cut).after(cut), panel.below(cut).left(cut), u);
    run(first + cut, count - cut);
  }

private:
  void eliminate(int64_t k, int64_t end) {
    int64_t best = k;
    T largest = __builtin_elementwise_abs(a.row(k)[k]);
    for (int64_t i = k + 1; i < a.rows; ++i)
      if (T size = __builtin_elementwise_abs(a.row(i)[k]); size > largest)
        largest = size, best = i;
    // TensorFlow's search for the least pivot keeps a NaN only if it is first.
    isSingular |= k ? largest == 0 : !(largest > 0);
    if (best != k) {
      isOdd = !isOdd;
      exchange(a, k, best);
      exchange(rhs, k, best);
    }
    // A column of zeros still carries a NaN or an infinity to later rows.
    T *pivots = a.row(k), divisor = largest == 0 ? 1 : pivots[k];
    for (int64_t i = k + 1; i < a.rows; ++i) {
      T *row = a.row(i), factor = row[k] /= divisor;
      for (int64_t j = k + 1; j < end; ++j)
        row[j] -= factor * pivots[j];
    }
  }

  static void exchange(const Matrix<T> &m, int64_t i, int64_t j) {
    zipRows<Lanes<T>>(m.row(i), m.row(j), m.columns, [](auto &x, auto &y) {
      auto held = x;
      x = y;
      y = held;
    });
  }
};

/// c -= transpose(u) u, on and above the diagonal at least.
template <typename T>
void subtractGram(const Matrix<T> &c, const Matrix<T> &u) {
  if (c.rows <= 8 * LeafSize)
    return subtractProduct(c, u.transposed(), u);
  int64_t cut = findCut(c.rows);
  subtractGram(c.top(cut).left(cut), u.left(cut));
  subtractProduct(c.top(cut).after(cut), u.left(cut).transposed(),
                  u.after(cut));
  subtractGram(c.below(cut).after(cut), u.after(cut));
}

/// Replaces the upper triangle of `a` with the U for which transpose(U) U = a.
/// Returns false if `a` is not positive definite.
template <typename T> [[gnu::noinline]] bool factorUpper(const Matrix<T> &a) {
  if (a.rows > LeafSize) {
    int64_t cut = findCut(a.rows);
    Matrix<T> corner = a.top(cut).left(cut), edge = a.top(cut).after(cut);
    if (!factorUpper(corner))
      return false;
    solveLower(corner.transposed(), edge, Diagonal::Stored);
    subtractGram(a.below(cut).after(cut), edge);
    return factorUpper(a.below(cut).after(cut));
  }
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t k = 0; k < i; ++k)
      subtractMultiple(&a(i, i), a(k, i), &a(k, i), a.rows - i);
    if (a(i, i) <= 0)
      return false;
    a(i, i) = __builtin_elementwise_sqrt(a(i, i));
    divideRow(&a(i, i + 1), a(i, i), a.rows - i - 1);
  }
  return true;
}

/// `count` square matrices of order `n`, in the name of a node.
template <typename T> struct Batch {
  firn_instance *instance;
  const char *node;
  int64_t count, n;

  /// As in TensorFlow 2, a matrix that is not positive definite gives NaNs.
  void cholesky(T *input, T *output) const {
    forEach(/*columns=*/0, [&](int64_t item, const Matrix<T> &u) {
      copy(get(input, item, n).transposed(), u);
      bool isDefinite = factorUpper(u);
      Matrix<T> l = get(output, item, n);
      memset(l.data, 0, n * n * sizeof(T));
      for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j <= i; ++j)
          l.row(i)[j] = isDefinite ? u.row(j)[i] : NAN;
    });
  }

  void solve(T *input, T *rhs, int64_t columns, bool adjoint, T *output) const {
    forEach(columns, [&](int64_t item, const Matrix<T> &lu) {
      Matrix<T> a = get(input, item, n), x = get(output, item, columns);
      copy(adjoint ? a.transposed() : a, lu);
      copy(get(rhs, item, columns), x);
      Elimination<T> elimination{lu, x};
      elimination.run(0, n);
      if (elimination.isSingular)
        return firn_rt_fail(instance, node,
                            "matrix {} of the input is not invertible", &item);
      solveLower(lu, x, Diagonal::Ones);
      solveUpper(lu, x);
    });
  }

  void logDeterminant(T *input, T *signs, T *logarithms) const {
    forEach(/*columns=*/0, [&](int64_t item, const Matrix<T> &lu) {
      copy(get(input, item, n), lu);
      Elimination<T> elimination{lu, lu.left(0)};
      elimination.run(0, n);
      T sign = elimination.isOdd ? -1 : 1;
      double logarithm = 0;
      for (int64_t i = 0; i < n; ++i) {
        T pivot = lu(i, i);
        sign *= pivot > 0 ? 1 : pivot < 0 ? -1 : pivot;
        logarithm += log(fabs(pivot));
      }
      signs[item] = sign;
      logarithms[item] = T(logarithm);
    });
  }

  /// Item i solves with matrix `choices[i]`, which is how batches broadcast.
  void solveTriangular(T *input, const int64_t *choices, T *rhs,
                       int64_t columns, bool lower, bool adjoint,
                       T *output) const {
    auto solveSome = [&](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) {
        Matrix<T> a = get(input, choices[item], n);
        Matrix<T> x = get(output, item, columns);
        copy(get(rhs, item, columns), x);
        if (adjoint)
          a = a.transposed();
        if (lower != adjoint)
          solveLower(a, x, Diagonal::Stored);
        else
          solveUpper(a, x);
      }
    };
    if (n && columns)
      parallelFor(instance, count, estimateCycles(columns), solveSome);
  }

private:
  Matrix<T> get(T *matrices, int64_t item, int64_t columns) const {
    return {matrices + item * n * columns, n, columns};
  }

  /// For eliminating this many columns in each matrix.
  int64_t estimateCycles(int64_t columns) const {
    return count * n * n * (8 + columns / Lanes<T>);
  }

  /// Calls `body(item, workspace)` with room for one matrix. Its rows are an
  /// odd number of cache lines apart, so that a column spreads over the cache.
  template <typename Body> void forEach(int64_t columns, Body body) const {
    int64_t stride =
        n < Lanes<T> ? n : ((n + Lanes<T> - 1) / Lanes<T> | 1) * Lanes<T>;
    if (count)
      parallelForWithWorkspace<T>(
          instance, node, count, estimateCycles(n + columns), n * stride,
          [&](int64_t item, T *room) { body(item, {room, n, n, stride}); });
  }
};

} // namespace
} // namespace firn::rt

using namespace firn::rt;

#define FIRN_DEFINE_DECOMPOSITIONS(DTYPE, T)                                   \
  extern "C" void firn_rt_cholesky_##DTYPE(firn_instance *instance,            \
                                           const char *node, int64_t count,    \
                                           int64_t n, T *input, T *output) {   \
    Batch<T>{instance, node, count, n}.cholesky(input, output);                \
  }                                                                            \
  extern "C" void firn_rt_solve_##DTYPE(                                       \
      firn_instance *instance, const char *node, int64_t count, int64_t n,     \
      T *input, T *rhs, int64_t columns, int64_t adjoint, T *output) {         \
    if (n && columns)                                                          \
      Batch<T>{instance, node, count, n}.solve(input, rhs, columns, adjoint,   \
                                               output);                        \
  }                                                                            \
  extern "C" void firn_rt_log_determinant_##DTYPE(                             \
      firn_instance *instance, const char *node, int64_t count, int64_t n,     \
      T *input, T *signs, T *logarithms) {                                     \
    Batch<T>{instance, node, count, n}.logDeterminant(input, signs,            \
                                                      logarithms);             \
  }                                                                            \
  extern "C" void firn_rt_solve_triangular_##DTYPE(                            \
      firn_instance *instance, const char *node, int64_t count, int64_t n,     \
      T *input, const int64_t *choices, T *rhs, int64_t columns,               \
      int64_t lower, int64_t adjoint, T *output) {                             \
    Batch<T>{instance, node, count, n}.solveTriangular(                        \
        input, choices, rhs, columns, lower, adjoint, output);                 \
  }
FIRN_DEFINE_DECOMPOSITIONS(float32, float)
FIRN_DEFINE_DECOMPOSITIONS(float64, double)
