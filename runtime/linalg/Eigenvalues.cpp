// Eigenvalues of symmetric matrices, and singular values. Reflections make a
// tridiagonal matrix of each, and shifted QR steps make that diagonal.

#include "runtime/core/Parallel.h"
#include "runtime/linalg/Matrix.h"

#include <float.h>
#include <math.h>

namespace firn::rt {
namespace {

/// A symmetric matrix whose elements are not much above 1.
struct Tridiagonal {
  /// `beside[i]` joins rows i and i + 1.
  double *diagonal, *beside;
  int64_t order;

  /// Leaves the eigenvalues on the diagonal, in rising order.
  void solve() const {
    for (int64_t last = order - 1; last > 0; --last)
      // Small eigenvalues keep their digits, unless those are slow to come.
      for (double noise = 1e-150; !isCut(last - 1, noise); noise *= 100) {
        int64_t first = last - 1;
        while (first > 0 && !isCut(first - 1, noise))
          --first;
        step(first, last);
      }
    for (int64_t i = 1; i < order; ++i) {
      double value = diagonal[i];
      int64_t place = i;
      for (; place > 0 && value < diagonal[place - 1]; --place)
        diagonal[place] = diagonal[place - 1];
      diagonal[place] = value;
    }
  }

private:
  bool isCut(int64_t i, double noise) const {
    double neighbors = fabs(diagonal[i]) + fabs(diagonal[i + 1]);
    if (fabs(beside[i]) > DBL_EPSILON / 2 * neighbors + noise)
      return false;
    beside[i] = 0;
    return true;
  }

  /// `hypot` is slow, and needed only where a square may vanish.
  static double getLength(double x, double y) {
    double length = __builtin_elementwise_sqrt(x * x + y * y);
    return length > 1e-140 ? length : hypot(x, y);
  }

  /// With Wilkinson's shift. Each rotation moves a bulge one row down.
  void step(int64_t first, int64_t last) const {
    double gap = (diagonal[last - 1] - diagonal[last]) / 2;
    double link = beside[last - 1];
    double shift = diagonal[last] -
                   link * link / (gap + copysign(getLength(gap, link), gap));
    double head = diagonal[first] - shift, bulge = beside[first];
    for (int64_t i = first; i < last; ++i) {
      double length = getLength(head, bulge);
      double cosine = length ? head / length : 1;
      double sine = length ? bulge / length : 0;
      if (i > first)
        beside[i - 1] = length;
      double turn =
          sine * (diagonal[i + 1] - diagonal[i]) + 2 * cosine * beside[i];
      diagonal[i] += sine * turn;
      diagonal[i + 1] -= sine * turn;
      head = beside[i] = cosine * turn - beside[i];
      if (i + 1 < last) {
        bulge = sine * beside[i + 1];
        beside[i + 1] *= cosine;
      }
    }
  }
};

template <typename T> T dot(const T *a, const T *b, int64_t count) {
  Vector<T> sums = 0, x, y;
  int64_t i = 0;
  for (; i + Lanes<T> <= count; i += Lanes<T>) {
    loadVector(x, a + i);
    loadVector(y, b + i);
    sums += x * y;
  }
  T total = addLanes<T>(sums);
  for (; i < count; ++i)
    total += a[i] * b[i];
  return total;
}

/// I - weight v transpose(v), which takes a vector to (image, 0, 0, ...).
template <typename T> struct Reflection {
  /// Overwrites the vector with v.
  Reflection(T *vector, int64_t size) : v(vector), size(size), image(v[0]) {
    // A tail below this is noise, and some of its squares may have vanished.
    constexpr T Negligible = sizeof(T) == 4 ? 1e-26 : 1e-280;
    T head = v[0], squares = dot(v + 1, v + 1, size - 1);
    if (squares < Negligible)
      return;
    T norm = __builtin_elementwise_sqrt(head * head + squares);
    image = head >= 0 ? -norm : norm;
    weight = (image - head) / image;
    divideRow(v, head - image, size);
    v[0] = 1;
  }

  void applyToRows(const Matrix<T> &a) const {
    for (int64_t i = 0; i < a.rows; ++i)
      subtractMultiple(a.row(i), weight * dot(a.row(i), v, size), v, size);
  }

  /// `spare` has room for a row.
  void applyToColumns(const Matrix<T> &a, T *spare) const {
    memset(spare, 0, a.columns * sizeof(T));
    for (int64_t i = 0; i < size; ++i)
      subtractMultiple(spare, -weight * v[i], a.row(i), a.columns);
    for (int64_t i = 0; i < size; ++i)
      subtractMultiple(a.row(i), v[i], spare, a.columns);
  }

  T *v;
  int64_t size;
  T image, weight = 0;
};

/// Divides `a` by its largest magnitude, so that no square overflows, and
/// returns that. It is not finite if an element is not.
template <typename T> T normalize(const Matrix<T> &a) {
  T largest = 0;
  for (int64_t i = 0; i < a.rows * a.columns; ++i)
    largest = __builtin_elementwise_maximum(
        largest, __builtin_elementwise_abs(a.data[i]));
  if (largest > 0)
    divideRow(a.data, largest, a.rows * a.columns);
  return largest;
}

/// One thread's room for a matrix that has no more rows than columns.
template <typename T> struct Reduction {
  static int64_t countRoom(int64_t rows, int64_t columns) {
    return 4 * rows + ((rows + 2) * columns * sizeof(T) + 7) / sizeof(double);
  }
  Reduction(double *room, int64_t rows, int64_t columns)
      : diagonal(room), beside(room + 2 * rows),
        a{reinterpret_cast<T *>(room + 4 * rows), rows, columns},
        spare(a.row(rows)), column(a.row(rows + 1)) {}

  /// Reads the lower triangle only. Returns false if that is not finite.
  bool findEigenvalues(const Matrix<T> &input, T *values) const {
    int64_t n = a.rows;
    for (int64_t i = 0; i < n; ++i)
      for (int64_t j = 0; j <= i; ++j)
        a(i, j) = a(j, i) = input(i, j);
    T scale = normalize(a);
    if (!isfinite(scale))
      return false;
    for (int64_t k = 0; k + 1 < n; ++k) {
      Reflection<T> reflection(&a(k, k + 1), n - k - 1);
      reflection.applyToRows(a.below(k + 1).after(k + 1));
      reflection.applyToColumns(a.below(k + 1).after(k + 1), spare);
      beside[k] = reflection.image;
    }
    for (int64_t k = 0; k < n; ++k)
      diagonal[k] = a(k, k);
    Tridiagonal{diagonal, beside, n}.solve();
    for (int64_t k = 0; k < n; ++k)
      values[k] = T(diagonal[k] * scale);
    return true;
  }

  /// With zeros on its diagonal, and the elements of a bidiagonal matrix beside
  /// it, a matrix has that one's singular values and their negatives as its
  /// eigenvalues (Golub and Kahan).
  void findSingularValues(const Matrix<T> &input, T *values) const {
    int64_t n = a.rows;
    copy(input, a);
    T scale = normalize(a);
    if (!isfinite(scale)) {
      for (int64_t k = 0; k < n; ++k)
        values[k] = NAN;
      return;
    }
    for (int64_t k = 0; k < n; ++k) {
      Reflection<T> right(&a(k, k), a.columns - k);
      beside[2 * k] = right.image;
      Matrix<T> rest = a.below(k + 1).after(k);
      if (!rest.rows)
        break;
      right.applyToRows(rest);
      copy(rest.left(1), {column, rest.rows, 1});
      Reflection<T> left(column, rest.rows);
      beside[2 * k + 1] = left.image;
      left.applyToColumns(rest.after(1), spare);
    }
    memset(diagonal, 0, 2 * n * sizeof(double));
    Tridiagonal{diagonal, beside, 2 * n}.solve();
    for (int64_t k = 0; k < n; ++k)
      values[k] = T((diagonal[2 * n - 1 - k] - diagonal[k]) / 2 * scale);
  }

  double *diagonal, *beside;
  Matrix<T> a;
  T *spare, *column;
};

/// Calls `body(item, reduction)` for each of `count` matrices.
template <typename T>
void reduceEach(firn_instance *instance, const char *node, int64_t count,
                int64_t rows, int64_t columns, auto body) {
  if (count && rows)
    parallelForWithWorkspace<double>(
        instance, node, count, count * rows * rows * (100 + columns / 2),
        Reduction<T>::countRoom(rows, columns),
        [&](int64_t item, double *room) {
          body(item, Reduction<T>(room, rows, columns));
        });
}

template <typename T>
void eigenvalues(firn_instance *instance, const char *node, int64_t count,
                 int64_t n, T *input, T *values) {
  auto body = [&](int64_t item, const Reduction<T> &reduction) {
    if (n == 1)
      values[item] = input[item];
    else if (!reduction.findEigenvalues({input + item * n * n, n, n},
                                        values + item * n))
      firn_rt_fail(instance, node, "matrix {} of the input is not finite",
                   &item);
  };
  reduceEach<T>(instance, node, count, n, n, body);
}

template <typename T>
void singularValues(firn_instance *instance, const char *node, int64_t count,
                    int64_t m, int64_t n, T *input, T *values) {
  int64_t least = m < n ? m : n;
  auto body = [&](int64_t item, const Reduction<T> &reduction) {
    Matrix<T> a{input + item * m * n, m, n};
    reduction.findSingularValues(m > n ? a.transposed() : a,
                                 values + item * least);
  };
  reduceEach<T>(instance, node, count, least, m + n - least, body);
}

} // namespace

#define FIRN_DEFINE(DTYPE, T)                                                  \
  extern "C" void firn_rt_eigenvalues_##DTYPE(                                 \
      firn_instance *instance, const char *node, int64_t count, int64_t n,     \
      T *input, T *values) {                                                   \
    eigenvalues(instance, node, count, n, input, values);                      \
  }                                                                            \
  extern "C" void firn_rt_singular_values_##DTYPE(                             \
      firn_instance *instance, const char *node, int64_t count, int64_t m,     \
      int64_t n, T *input, T *values) {                                        \
    singularValues(instance, node, count, m, n, input, values);                \
  }
FIRN_DEFINE(float32, float)
FIRN_DEFINE(float64, double)

} // namespace firn::rt
