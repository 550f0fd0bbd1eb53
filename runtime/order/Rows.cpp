// Sorts and merges the rows of matrices of coordinates, and sorts strings.

#include "runtime/core/Abi.h"
#include "runtime/core/Text.h"

#include <string.h>

namespace firn::rt {
namespace {

/// Negative, zero or positive, as for memcmp.
int compareRows(const int64_t *a, const int64_t *b, int64_t width) {
  for (int64_t i = 0; i < width; ++i)
    if (a[i] != b[i])
      return a[i] < b[i] ? -1 : 1;
  return 0;
}

/// A stable merge sort, which is linear on items that are in order already.
/// `spare` has room for half of them.
void sort(int64_t *items, int64_t count, int64_t *spare, auto compare) {
  if (count < 2)
    return;
  int64_t half = count / 2;
  sort(items, half, spare, compare);
  sort(items + half, count - half, spare, compare);
  if (compare(items[half - 1], items[half]) <= 0)
    return;
  memcpy(spare, items, half * sizeof *items);
  for (int64_t left = 0, right = half; left < half;) {
    int64_t &place = items[left + right - half];
    bool isRight = right < count && compare(items[right], spare[left]) < 0;
    place = isRight ? items[right++] : spare[left++];
  }
}

/// Returns how many items are distinct.
int64_t rank(int64_t count, int64_t *order, int64_t *numbers, int64_t *firsts,
             auto compare) {
  for (int64_t i = 0; i < count; ++i)
    order[i] = i;
  sort(order, count, /*spare=*/firsts, compare);
  int64_t distinct = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i == 0 || compare(order[i - 1], order[i]) != 0)
      firsts[distinct++] = order[i];
    numbers[order[i]] = distinct - 1;
  }
  return distinct;
}

} // namespace

/// `order` gets the rows in rising order. The distinct rows are numbered in
/// that order, and `firsts` gets the first row that has each number.
extern "C" void firn_rt_sort_rows(firn_instance *, const char *,
                                  const int64_t *x, int64_t rows, int64_t width,
                                  int64_t *order, int64_t *numbers,
                                  int64_t *firsts, int64_t *count) {
  *count = rank(rows, order, numbers, firsts, [=](int64_t a, int64_t b) {
    return compareRows(x + a * width, x + b * width, width);
  });
}

extern "C" void firn_rt_sort_strings(firn_instance *, const char *,
                                     const firn_string *x, int64_t rows,
                                     int64_t *order, int64_t *numbers,
                                     int64_t *firsts, int64_t *count) {
  *count = rank(rows, order, numbers, firsts,
                [=](int64_t a, int64_t b) { return compare(x[a], x[b]); });
}

/// Walks two sorted matrices together. For each row of their union, `fromA` and
/// `fromB` get its position in that matrix, or -1.
extern "C" void firn_rt_merge_rows(firn_instance *, const char *,
                                   const int64_t *a, int64_t rowsOfA,
                                   const int64_t *b, int64_t rowsOfB,
                                   int64_t width, int64_t *fromA,
                                   int64_t *fromB, int64_t *count) {
  int64_t merged = 0;
  for (int64_t i = 0, j = 0; i < rowsOfA || j < rowsOfB; ++merged) {
    int order = i == rowsOfA ? 1 : -1;
    if (i < rowsOfA && j < rowsOfB)
      order = compareRows(a + i * width, b + j * width, width);
    fromA[merged] = order <= 0 ? i++ : -1;
    fromB[merged] = order >= 0 ? j++ : -1;
  }
  *count = merged;
}

} // namespace firn::rt
