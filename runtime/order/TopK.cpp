// The positions of the largest elements of each row, and of the n-th largest.

#include "runtime/core/Parallel.h"
#include "runtime/order/Ranked.h"

namespace firn::rt {
namespace {

/// Below this length, clearing a radix sort's counters costs more than a heap.
constexpr int64_t ShortRow = 64;
/// A heap wins while it holds at most one element in this many.
constexpr int64_t HeapShare = 32;

template <typename T>
void rankAll(const T *row, int64_t length, Ranked<T> *items) {
  for (int64_t i = 0; i < length; ++i)
    items[i] = {row[i], i};
}

/// Leaves the `k` largest, sorted, in `best`.
template <typename T>
void selectWithHeap(const T *row, int64_t length, int64_t k, Ranked<T> *best) {
  rankAll(row, k, best);
  BinaryHeap<Ranked<T>, /*FirstOnTop=*/false> heap(best, k);
  T least = row[heap.top().position];
  for (int64_t i = k; i < length; ++i) {
    // Only a NaN gets past this test and still loses.
    if (row[i] <= least) [[likely]]
      continue;
    if (Ranked<T> item(row[i], i); item.precedes(heap.top())) {
      heap.replaceTop(item);
      least = row[heap.top().position];
    }
  }
  while (k-- > 0) {
    Ranked<T> last = heap.top();
    heap.pop();
    best[k] = last;
  }
}

template <typename T>
void topK(firn_instance *instance, const char *node, const T *x, int64_t rows,
          int64_t length, int64_t k, int32_t *positions) {
  if (k == 0)
    return;
  bool useHeap = length < ShortRow || k * HeapShare <= length;
  parallelForWithWorkspace<Ranked<T>>(
      instance, node, rows, rows * (length + 40 * k), useHeap ? k : 2 * length,
      [&](int64_t row, Ranked<T> *best) {
        if (useHeap) {
          selectWithHeap(x + row * length, length, k, best);
        } else {
          rankAll(x + row * length, length, best);
          best = radixSort(best, best + length, length);
        }
        for (int64_t i = 0; i < k; ++i)
          positions[row * k + i] = best[i].position;
      });
}

/// A radix selection: each byte of the key, from the top, keeps the items that
/// share it with the one sought. A heap finishes the few that remain.
template <typename T>
int32_t selectNth(Ranked<T> *items, int64_t count, int64_t n) {
  for (unsigned byte = sizeof(T); count >= ShortRow;) {
    if (byte-- == 0)
      return items[n].position;
    int32_t counts[256] = {};
    for (int64_t i = 0; i < count; ++i)
      ++counts[items[i].getDigit(byte)];
    unsigned digit = 0;
    while (n >= counts[digit])
      n -= counts[digit++];
    int64_t kept = 0;
    for (int64_t i = 0; i < count; ++i) {
      Ranked<T> item = items[i];
      items[kept] = item;
      kept += item.getDigit(byte) == digit;
    }
    count = kept;
  }
  BinaryHeap<Ranked<T>, /*FirstOnTop=*/true> heap(items, count);
  while (n-- > 0)
    heap.pop();
  return heap.top().position;
}

template <typename T>
void nthLargest(firn_instance *instance, const char *node, const T *x,
                int64_t rows, int64_t length, int64_t n, int32_t *positions) {
  parallelForWithWorkspace<Ranked<T>>(
      instance, node, rows, 8 * rows * length, length,
      [&](int64_t row, Ranked<T> *items) {
        rankAll(x + row * length, length, items);
        positions[row] = selectNth(items, length, n);
      });
}

} // namespace

#define FIRN_DEFINE(SUFFIX, T)                                                 \
  extern "C" void firn_rt_top_k_##SUFFIX(                                      \
      firn_instance *instance, const char *node, const T *x, int64_t rows,     \
      int64_t length, int64_t k, int32_t *positions) {                         \
    topK(instance, node, x, rows, length, k, positions);                       \
  }                                                                            \
  extern "C" void firn_rt_nth_largest_##SUFFIX(                                \
      firn_instance *instance, const char *node, const T *x, int64_t rows,     \
      int64_t length, int64_t n, int32_t *positions) {                         \
    nthLargest(instance, node, x, rows, length, n, positions);                 \
  }
FIRN_FOR_EACH_KEYED_TYPE(FIRN_DEFINE)

} // namespace firn::rt
