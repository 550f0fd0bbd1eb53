// Conditional accumulators, which sum the gradients that are not stale until
// enough are there to be taken.

#include "runtime/core/DType.h"
#include "runtime/core/OwnedObjects.h"
#include "runtime/core/Parallel.h"
#include "runtime/core/ShapeText.h"

#include <math.h>

namespace firn::rt {
namespace {

/// Memory that is kept from one round to the next.
struct Store {
  template <typename T> T *as() const { return static_cast<T *>(data); }

  /// Loses the contents if it has to grow.
  bool reserve(firn_instance *instance, const char *node, size_t wanted) {
    if (data && wanted <= bytes)
      return true;
    const firn_allocator &allocator = instance->allocator;
    size_t room = (wanted > 2 * bytes ? wanted : 2 * bytes) + 1;
    clear(allocator);
    if ((data = allocator.allocate(allocator.context, room)))
      bytes = room;
    else
      failInNode(instance, FIRN_OUT_OF_MEMORY, node,
                 "out of memory for the accumulator");
    return data;
  }

  void clear(const firn_allocator &allocator) {
    if (data)
      allocator.release(allocator.context, data, bytes);
    *this = {};
  }

  void *data;
  size_t bytes;
};

/// Of a row of a sparse sum.
struct Tally {
  int64_t index, gradients;
};

struct Accumulator {
  void clear(const firn_allocator &allocator) {
    for (int side = 0; side < 2; ++side) {
      sums[side].clear(allocator);
      tallies[side].clear(allocator);
    }
  }

  int64_t step, gradients;
  /// Of the sum, while there are gradients. The data is not used.
  firn_tensor sum;
  /// A sparse sum is merged from one side into the other.
  Store sums[2], tallies[2];
  int side;
};

/// float16 arrives as float32, and is rounded after each step.
struct Half {
  using Number = float;
  static float round(float x) {
    constexpr int Digits = 11, LowestExponent = -24;
    constexpr float Largest = 65504;
    int exponent = 0;
    frexpf(x, &exponent);
    exponent -= Digits;
    exponent = exponent < LowestExponent ? LowestExponent : exponent;
    x = ldexpf(rintf(ldexpf(x, -exponent)), exponent);
    return fabsf(x) > Largest ? x * INFINITY : x;
  }
};
template <typename T> struct Exact {
  using Number = T;
  static T round(T x) { return x; }
};

/// The arguments of an op that applies a gradient.
struct Gradient {
  firn_instance *instance;
  const char *node;
  const void *values;
  const int64_t *shape;
  int64_t rank;

  /// Checks the sizes from `firstAxis` on, of which -1 allows any.
  bool fits(const int64_t *sizes, int64_t count, int64_t firstAxis,
            bool mayHaveMoreAxes, const char *whose) const {
    bool isEqual = mayHaveMoreAxes ? rank >= count : rank == count;
    for (int64_t axis = firstAxis; isEqual && axis < count; ++axis)
      isEqual = sizes[axis] < 0 || sizes[axis] == shape[axis];
    if (!isEqual)
      failInNode(instance, FIRN_NODE_FAILED, node,
                 "the gradient's shape %s does not match %s, %s",
                 ShapeText({.rank = int32_t(rank), .shape = shape}).text, whose,
                 ShapeText({.rank = int32_t(count), .shape = sizes}).text);
    return isEqual;
  }

  /// Null if the gradient is dropped as stale, or if the call has failed.
  Accumulator *admit(int64_t number, int64_t step, const int64_t *declared,
                     int64_t declaredRank, bool isSparse) const {
    auto *accumulator = getObject<Accumulator>(instance, node, number);
    if (!accumulator || step < accumulator->step)
      return nullptr;
    firn_tensor &sum = accumulator->sum;
    if (declaredRank >= 0 &&
        !fits(declared, declaredRank, isSparse, isSparse, "the accumulator's"))
      return nullptr;
    if (accumulator->gradients)
      return fits(sum.shape, sum.rank, isSparse, false,
                  "that of the gradients before it")
                 ? accumulator
                 : nullptr;
    sum.rank = rank;
    for (int64_t axis = 0; axis < rank; ++axis)
      sum.shape[axis] = isSparse && !axis ? 0 : shape[axis];
    return accumulator;
  }
};

int64_t countFrom(const firn_tensor &tensor, int64_t axis) {
  return countBytes(FIRN_UINT8, tensor.rank - axis, tensor.shape + axis);
}

template <typename Type, typename T = typename Type::Number>
void addDense(Accumulator *accumulator, const Gradient &gradient) {
  if (!accumulator)
    return;
  int64_t count = countFrom(accumulator->sum, 0);
  Store &store = accumulator->sums[0];
  if (!store.reserve(gradient.instance, gradient.node, count * sizeof(T)))
    return;
  bool isFirst = !accumulator->gradients++;
  parallelFor(
      gradient.instance, count, count / 2, [&](int64_t begin, int64_t end) {
        T *__restrict sum = store.as<T>();
        const T *values = static_cast<const T *>(gradient.values);
        if (isFirst)
          memcpy(sum + begin, values + begin, (end - begin) * sizeof(T));
        else
          for (int64_t i = begin; i < end; ++i)
            sum[i] = Type::round(sum[i] + values[i]);
      });
}

/// Merges the rows as TensorFlow does, which expects increasing indices and
/// keeps any others as rows of their own.
template <typename Type, typename T = typename Type::Number>
void addSparse(Accumulator *accumulator, const Gradient &gradient,
               const int64_t *indices, int64_t limit) {
  if (!accumulator)
    return;
  auto [instance, node, values, shape, rank] = gradient;
  int64_t held = accumulator->sum.shape[0], given = shape[0];
  for (int64_t j = 0; j < given && limit >= 0; ++j)
    if (indices[j] >= limit)
      return (void)failInNode(instance, FIRN_NODE_FAILED, node,
                              "index %" PRId64 " is out of range for the "
                              "accumulator's %" PRId64 " rows",
                              indices[j], limit);
  int64_t width = countFrom(accumulator->sum, 1);
  int from = accumulator->side, to = !from;
  if (!accumulator->sums[to].reserve(instance, node,
                                     (held + given) * width * sizeof(T)) ||
      !accumulator->tallies[to].reserve(instance, node,
                                        (held + given) * sizeof(Tally)))
    return;

  const Tally *old = accumulator->tallies[from].as<Tally>();
  int64_t rows = 0;
  for (int64_t i = 0, j = 0; i < held || j < given; ++rows) {
    bool hasOld = i < held && (j == given || old[i].index <= indices[j]);
    bool hasNew = j < given && (i == held || indices[j] <= old[i].index);
    accumulator->tallies[to].as<Tally>()[rows] =
        hasOld ? Tally{old[i].index, old[i].gradients + hasNew}
               : Tally{indices[j], 1};
    const T *a =
        hasOld ? accumulator->sums[from].as<T>() + i++ * width : nullptr;
    const T *b =
        hasNew ? static_cast<const T *>(values) + j++ * width : nullptr;
    T *__restrict row = accumulator->sums[to].as<T>() + rows * width;
    if (hasOld && hasNew)
      for (int64_t k = 0; k < width; ++k)
        row[k] = Type::round(a[k] + b[k]);
    else if (width)
      memcpy(row, hasOld ? a : b, width * sizeof(T));
  }
  accumulator->sum.shape[0] = rows;
  accumulator->side = to;
  ++accumulator->gradients;
}

template <typename Type, typename T = typename Type::Number>
void divide(const T *sum, int64_t count, int64_t divisor,
            T *__restrict result) {
  T by = Type::round(static_cast<T>(divisor));
  for (int64_t i = 0; i < count; ++i)
    result[i] = sum[i] / by;
}

/// Ends the round. Its sum stays in place until the next gradient.
Accumulator finishRound(firn_instance *instance, int64_t number) {
  Accumulator &accumulator = *findObject<Accumulator>(instance, number);
  Accumulator round = accumulator;
  accumulator.gradients = 0;
  accumulator.step = static_cast<int64_t>(uint64_t(accumulator.step) + 1);
  return round;
}

template <typename Type, typename T = typename Type::Number>
void takeDense(firn_instance *instance, const Accumulator &round, bool isMean,
               T *result) {
  int64_t count = countFrom(round.sum, 0);
  parallelFor(instance, count, count, [&](int64_t begin, int64_t end) {
    divide<Type>(round.sums[0].as<T>() + begin, end - begin,
                 isMean ? round.gradients : 1, result + begin);
  });
}

template <typename Type, typename T = typename Type::Number>
void takeSparse(const Accumulator &round, bool isMean, int64_t *indices,
                T *values) {
  int64_t width = countFrom(round.sum, 1);
  for (int64_t row = 0; row < round.sum.shape[0]; ++row) {
    Tally tally = round.tallies[round.side].as<Tally>()[row];
    indices[row] = tally.index;
    divide<Type>(round.sums[round.side].as<T>() + row * width, width,
                 isMean ? tally.gradients : 1, values + row * width);
  }
}

} // namespace
} // namespace firn::rt

using namespace firn::rt;

extern "C" {

void firn_rt_accumulator_set_step(firn_instance *instance, const char *node,
                                  int64_t number, int64_t step) {
  if (auto *accumulator = getObject<Accumulator>(instance, node, number))
    accumulator->step = step;
}

void firn_rt_accumulator_count(firn_instance *instance, const char *,
                               int64_t number, int32_t *count) {
  auto *accumulator = findObject<Accumulator>(instance, number);
  *count = accumulator ? static_cast<int32_t>(accumulator->gradients) : 0;
}

/// Precedes a take: checks that it can be done, and gives the sum's shape.
void firn_rt_accumulator_prepare(firn_instance *instance, const char *node,
                                 int64_t number, int64_t required, int64_t rank,
                                 int64_t *shape) {
  auto *accumulator = findObject<Accumulator>(instance, number);
  int64_t held = accumulator ? accumulator->gradients : 0;
  if (required <= 0)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "num_required must be positive, but is %" PRId64, required);
  else if (held < required)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "it would wait forever: it needs %" PRId64
               " gradients, and the accumulator holds only %" PRId64
               "; apply enough gradients that are not stale before taking them",
               required, held);
  else if (accumulator->sum.rank != rank)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "the gradients have shape %s, but the model was compiled for "
               "rank %" PRId64 "; give the accumulator a shape of that rank",
               ShapeText(accumulator->sum).text, rank);
  else
    for (int64_t axis = 0; axis < rank; ++axis)
      shape[axis] = accumulator->sum.shape[axis];
}

/// Checks the `dense_shape` of a sparse gradient that is not stale.
void firn_rt_accumulator_check_shape(firn_instance *instance, const char *node,
                                     int64_t number, int64_t step,
                                     const int64_t *declared,
                                     int64_t declaredRank, const int64_t *shape,
                                     int64_t rank) {
  auto *accumulator = getObject<Accumulator>(instance, node, number);
  if (accumulator && step >= accumulator->step && declaredRank >= 0)
    Gradient{instance, node, nullptr, shape,
             rank < FIRN_MAX_RANK ? rank : FIRN_MAX_RANK}
        .fits(declared, declaredRank, 0, true, "the accumulator's");
}

// `declared` is the accumulator's shape; a rank of -1 is unknown.
#define FIRN_ACCUMULATOR(NAME, TYPE)                                           \
  void firn_rt_accumulator_apply_##NAME(                                       \
      firn_instance *instance, const char *node, int64_t number, int64_t step, \
      const int64_t *declared, int64_t declaredRank, const int64_t *shape,     \
      int64_t rank, const void *values) {                                      \
    Gradient gradient = {instance, node, values, shape, rank};                 \
    addDense<TYPE>(                                                            \
        gradient.admit(number, step, declared, declaredRank, false),           \
        gradient);                                                             \
  }                                                                            \
  void firn_rt_accumulator_apply_sparse_##NAME(                                \
      firn_instance *instance, const char *node, int64_t number, int64_t step, \
      const int64_t *declared, int64_t declaredRank, const int64_t *shape,     \
      int64_t rank, const void *values, const int64_t *indices) {              \
    Gradient gradient = {instance, node, values, shape, rank};                 \
    addSparse<TYPE>(                                                           \
        gradient.admit(number, step, declared, declaredRank, true), gradient,  \
        indices, declaredRank > 0 ? declared[0] : -1);                         \
  }                                                                            \
  void firn_rt_accumulator_take_##NAME(firn_instance *instance, const char *,  \
                                       int64_t number, int64_t isMean,         \
                                       TYPE::Number *values) {                 \
    takeDense<TYPE>(instance, finishRound(instance, number), isMean, values);  \
  }                                                                            \
  void firn_rt_accumulator_take_sparse_##NAME(                                 \
      firn_instance *instance, const char *, int64_t number, int64_t isMean,   \
      int64_t *indices, TYPE::Number *values) {                                \
    takeSparse<TYPE>(finishRound(instance, number), isMean, indices, values);  \
  }
FIRN_ACCUMULATOR(float16, Half)
FIRN_ACCUMULATOR(float32, Exact<float>)
FIRN_ACCUMULATOR(float64, Exact<double>)
#undef FIRN_ACCUMULATOR
}
