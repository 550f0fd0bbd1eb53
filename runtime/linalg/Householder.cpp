// The QR decomposition, by reflections that give the signs TensorFlow gives.

#include "runtime/core/Parallel.h"
#include "runtime/linalg/Matrix.h"

namespace firn::rt {
namespace {

template <typename T> T dot(const T *a, const T *b, int64_t count) {
#pragma clang fp reassociate(on)
  Vector<T> sums = 0, x, y;
  int64_t i = 0;
  for (; i + Lanes<T> <= count; i += Lanes<T>) {
    loadVector(x, a + i);
    loadVector(y, b + i);
    sums += x * y;
  }
  T sum = 0;
#pragma unroll
  for (int64_t lane = 0; lane < Lanes<T>; ++lane)
    sum += sums[lane];
  for (; i < count; ++i)
    sum += a[i] * b[i];
  return sum;
}

/// I - weight v transpose(v) on the elements from `first` on, where v is 1 at
/// `first`, and the rest of v is what `column` holds after it.
template <typename T> struct Reflection {
  T *column;
  int64_t first, size;
  T &weight;

  /// Becomes the one that clears `column` after `first`.
  void make() const {
    T head = column[first], *tail = column + first + 1;
    T squares = dot(tail, tail, size - first - 1);
    weight = 0;
    if (squares == 0)
      return;
    T norm = __builtin_elementwise_sqrt(head * head + squares);
    T image = column[first] = head >= 0 ? -norm : norm;
    weight = (image - head) / image;
    divideRow(tail, head - image, size - first - 1);
  }

  [[gnu::noinline]] void apply(T *x) const {
    T *tail = column + first + 1;
    int64_t count = size - first - 1;
    T factor = weight * (x[first] + dot(tail, x + first + 1, count));
    x[first] -= factor;
    subtractMultiple(x + first + 1, factor, tail, count);
  }
};

/// `room` has space for `a`, one more column, and one more row.
template <typename T>
void decompose(const Matrix<T> &a, const Matrix<T> &q, const Matrix<T> &r,
               T *room) {
  // Transposed, so that each column is contiguous.
  Matrix<T> columns{room, a.columns, a.rows};
  T *unit = columns.row(a.columns), *weights = unit + a.rows;
  copy(a.transposed(), columns);
  int64_t steps = a.rows < a.columns ? a.rows : a.columns;
  auto get = [&](int64_t k) {
    return Reflection<T>{columns.row(k), k, a.rows, weights[k]};
  };

  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t k = 0; k < j && k < steps; ++k)
      get(k).apply(columns.row(j));
    if (j < steps)
      get(j).make();
    for (int64_t i = 0; i < r.rows; ++i)
      r(i, j) = i <= j ? columns(j, i) : 0;
  }
  for (int64_t j = 0; j < q.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i)
      unit[i] = i == j;
    for (int64_t k = j < steps ? j : steps - 1; k >= 0; --k)
      get(k).apply(unit);
    for (int64_t i = 0; i < a.rows; ++i)
      q(i, j) = unit[i];
  }
}

} // namespace
} // namespace firn::rt

using namespace firn::rt;

/// Factors `count` matrices [m, n] into q [m, p] and r [p, n].
#define FIRN_DEFINE_QR(NAME, T)                                                \
  extern "C" void NAME(firn_instance *instance, const char *node,              \
                       int64_t count, int64_t m, int64_t n, int64_t p, T *a,   \
                       T *q, T *r) {                                           \
    auto body = [&](int64_t i, T *room) {                                      \
      decompose<T>({a + i * m * n, m, n}, {q + i * m * p, m, p},               \
                   {r + i * p * n, p, n}, room);                               \
    };                                                                         \
    if (count && p)                                                            \
      parallelForWithWorkspace<T>(instance, node, count,                       \
                                  count * m * n * (8 + p / 4), m * n + m + n,  \
                                  body);                                       \
  }
FIRN_DEFINE_QR(firn_rt_qr_float32, float)
FIRN_DEFINE_QR(firn_rt_qr_float64, double)
