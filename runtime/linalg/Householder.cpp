// The QR decomposition, by reflections that give the signs TensorFlow gives.

#include "runtime/core/Parallel.h"
#include "runtime/linalg/Matrix.h"

namespace firn::rt {
namespace {

/// Reflections are applied to this many columns at once, which hides the
/// latency of their sums.
constexpr int64_t GroupSize = 4;

/// Columns are padded with zeros to whole vectors, so no loop has a tail.
template <typename T> int64_t countVectors(int64_t rows) {
  return (rows + Lanes<T> - 1) / Lanes<T>;
}

/// The product of the reflections I - weight v transpose(v), in which the k-th
/// v is 0 before element k and 1 there.
template <typename T> struct Reflections {
  Vector<T> *vectors;
  T *weights;
  int64_t rows, height = countVectors<T>(rows);

  /// Makes the k-th the one that clears `column` after element k.
  void make(int64_t k, const T *column) const {
    T *v = reinterpret_cast<T *>(vectors + k * height), head = column[k],
      squares = 0;
    __builtin_memset(v, 0, height * sizeof *vectors);
    for (int64_t i = k + 1; i < rows; ++i)
      squares += (v[i] = column[i]) * column[i];
    weights[k] = 0;
    if (squares == 0)
      return;
    T norm = __builtin_elementwise_sqrt(head * head + squares);
    T image = head >= 0 ? -norm : norm;
    weights[k] = (image - head) / image;
    divideRow(v, head - image, height * Lanes<T>);
    v[k] = 1;
  }

  /// Applies the k-th to a group of columns.
  [[gnu::noinline]] void apply(int64_t k, Vector<T> *__restrict group) const {
    const Vector<T> *v = vectors + k * height;
    Vector<T> sums[GroupSize] = {};
    for (int64_t i = k / Lanes<T>; i < height; ++i)
#pragma unroll
      for (int64_t j = 0; j < GroupSize; ++j)
        sums[j] += v[i] * group[j * height + i];
    T factors[GroupSize];
#pragma unroll
    for (int64_t j = 0; j < GroupSize; ++j)
      factors[j] = weights[k] * addLanes<T>(sums[j]);
    for (int64_t i = k / Lanes<T>; i < height; ++i)
#pragma unroll
      for (int64_t j = 0; j < GroupSize; ++j)
        group[j * height + i] -= factors[j] * v[i];
  }
};

/// The vectors that `decompose` needs as room.
template <typename T> int64_t countRoom(int64_t rows, int64_t columns) {
  return (GroupSize + 1 + (rows < columns ? rows : columns)) *
         countVectors<T>(rows);
}

template <typename T>
void decompose(const Matrix<T> &a, const Matrix<T> &q, const Matrix<T> &r,
               Vector<T> *room) {
  int64_t height = countVectors<T>(a.rows);
  int64_t steps = a.rows < a.columns ? a.rows : a.columns;
  Vector<T> *group = room, *weights = group + GroupSize * height;
  Reflections<T> reflections{weights + height, reinterpret_cast<T *>(weights),
                             a.rows};
  // Clears the group, and returns it as columns `first` and on of `whole`.
  auto startGroup = [&](const Matrix<T> &whole, int64_t first) {
    __builtin_memset(group, 0, GroupSize * height * sizeof *group);
    int64_t left = whole.columns - first;
    return Matrix<T>{reinterpret_cast<T *>(group),
                     left < GroupSize ? left : GroupSize, a.rows,
                     height * Lanes<T>};
  };

  for (int64_t first = 0; first < a.columns; first += GroupSize) {
    Matrix<T> columns = startGroup(a, first);
    copy(a.after(first).left(columns.rows).transposed(), columns);
    for (int64_t k = 0; k < first + columns.rows && k < steps; ++k) {
      if (k >= first)
        reflections.make(k, columns.row(k - first));
      reflections.apply(k, group);
    }
    for (int64_t i = 0; i < r.rows; ++i)
      for (int64_t j = 0; j < columns.rows; ++j)
        r(i, first + j) = i <= first + j ? columns(j, i) : 0;
  }

  for (int64_t first = 0; first < q.columns; first += GroupSize) {
    Matrix<T> columns = startGroup(q, first);
    for (int64_t j = 0; j < columns.rows; ++j)
      columns(j, first + j) = 1;
    int64_t end = first + columns.rows;
    for (int64_t k = end < steps ? end : steps; k--;)
      reflections.apply(k, group);
    copy(columns.transposed(), q.after(first));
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
    auto body = [&](int64_t i, Vector<T> *room) {                              \
      decompose<T>({a + i * m * n, m, n}, {q + i * m * p, m, p},               \
                   {r + i * p * n, p, n}, room);                               \
    };                                                                         \
    if (count && p)                                                            \
      parallelForWithWorkspace<Vector<T>>(instance, node, count,               \
                                          count * m * n * (8 + p / 4),         \
                                          countRoom<T>(m, n), body);           \
  }
FIRN_DEFINE_QR(firn_rt_qr_float32, float)
FIRN_DEFINE_QR(firn_rt_qr_float64, double)
