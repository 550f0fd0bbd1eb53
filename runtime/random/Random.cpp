// The state of random ops, and those whose draws depend on the ones before.

#include "runtime/core/Parallel.h"
#include "runtime/random/Words.h"

using namespace firn;
using namespace firn::rt;

using Stream = Words::Stream;

/// Hands out the next `blocks` of the stream of the node that `id` stands for.
/// With no seeds, that stream depends on the instance's seed and on the node.
extern "C" void firn_rt_reserve_random(firn_instance *instance,
                                       const char *node, uint64_t id,
                                       uint64_t seed, uint64_t seed2,
                                       int64_t blocks, Stream *stream) {
  id = id == instance->streamPlace ? id : id ^ instance->streamPlace;
  uint64_t *position = instance->streams.find(id, instance->allocator);
  if (!position) {
    failForMemory(instance, node);
    return;
  }
  *stream = seed || seed2 ? Stream{seed, *position, seed2}
                          : Stream{firn_rt_seed(instance), *position, id};
  *position += blocks;
}

/// Box-Muller pairs, of which values beyond two deviations are dropped. Each
/// block's worth of results draws from a stretch of the stream of its own.
template <typename T>
static void truncatedNormal(firn_instance *instance, const Stream &stream,
                            int64_t count, T *output) {
  constexpr int64_t GroupSize = 16 / sizeof(T), WordsPerResult = 256;
  auto fill = [&](int64_t begin, int64_t end) {
    for (int64_t group = begin; group < end; ++group) {
      Words words(stream, group * GroupSize * WordsPerResult / 4);
      int64_t at = group * GroupSize;
      int64_t last = at + GroupSize < count ? at + GroupSize : count;
      while (at < last) {
        auto [first, second] = words.takeNormals<T>();
        T pair[] = {first, second};
        for (T x : pair)
          if (at < last && x > -2 && x < 2)
            output[at++] = x;
      }
    }
  };
  parallelFor(instance, (count + GroupSize - 1) / GroupSize, count * 50, fill);
}

extern "C" void firn_rt_truncated_normal_float32(firn_instance *instance,
                                                 const char *,
                                                 const Stream *stream,
                                                 int64_t count, float *output) {
  truncatedNormal(instance, *stream, count, output);
}

extern "C" void firn_rt_truncated_normal_float64(firn_instance *instance,
                                                 const char *,
                                                 const Stream *stream,
                                                 int64_t count,
                                                 double *output) {
  truncatedNormal(instance, *stream, count, output);
}

/// Fisher and Yates's shuffle of [0, count).
extern "C" void firn_rt_random_permutation(firn_instance *, const char *,
                                           const Stream *stream, int64_t count,
                                           int32_t *order) {
  for (int32_t i = 0; i < count; ++i)
    order[i] = i;
  Words words(*stream, 0);
  // Choosing ahead of the swaps lets their cache misses overlap.
  constexpr int64_t Ahead = 64;
  int32_t *chosen[Ahead];
  for (int64_t first = 0; first < count; first += Ahead) {
    int64_t size = count - first < Ahead ? count - first : Ahead;
    for (int64_t i = 0; i < size; ++i) {
      chosen[i] =
          order + first + i + words.take() % uint32_t(count - first - i);
      __builtin_prefetch(chosen[i]);
    }
    for (int64_t i = 0; i < size; ++i) {
      int32_t held = order[first + i];
      order[first + i] = *chosen[i];
      *chosen[i] = held;
    }
  }
}

/// Finds the class that each of a row's `draws` falls in, where the classes
/// share [0, 1) in proportion to the row's `weights`.
extern "C" void firn_rt_choose_classes(firn_instance *instance,
                                       const char *node, int64_t rows,
                                       int64_t classes, int64_t samples,
                                       const double *weights,
                                       const double *draws, int64_t *chosen) {
  auto chooseInRow = [&](int64_t row, double *sums) {
    double total = 0;
    for (int64_t j = 0; j < classes; ++j)
      sums[j] = total += weights[row * classes + j];
    for (int64_t i = row * samples; i < (row + 1) * samples; ++i) {
      double target = draws[i] * total;
      int64_t first = 0;
      for (int64_t left = classes; left > 1; left -= left / 2)
        first += sums[first + left / 2 - 1] <= target ? left / 2 : 0;
      chosen[i] = first + (sums[first] <= target);
    }
  };
  if (classes)
    parallelForWithWorkspace<double>(instance, node, rows,
                                     rows * (3 * classes + 30 * samples),
                                     classes, chooseInRow);
}
