// Elements in order of falling value: a heap of them, and a radix sort.

#ifndef FIRN_RUNTIME_ORDER_RANKED_H
#define FIRN_RUNTIME_ORDER_RANKED_H

#include "runtime/order/Keys.h"

namespace firn::rt {

/// An element of a row. Of two equal ones, the earlier precedes.
template <typename T> struct Ranked {
  Ranked() = default;
  Ranked(T value, int64_t position)
      : key(toKey(value)), position(int32_t(position)) {}

  bool precedes(const Ranked &other) const {
    if constexpr (sizeof key == sizeof(uint32_t))
      return pack() > other.pack();
    return (key > other.key) |
           ((key == other.key) & (position < other.position));
  }
  /// A byte of the key, which rises as the value falls.
  uint8_t getDigit(unsigned byte) const { return uint8_t(~key >> (8 * byte)); }

  KeyOf<T> key;
  int32_t position;

private:
  uint64_t pack() const { return uint64_t(key) << 32 | ~uint32_t(position); }
};

/// A binary heap in the caller's array, with its first or its last item on top.
template <typename Item, bool FirstOnTop> class BinaryHeap {
public:
  BinaryHeap(Item *items, int64_t size) : items(items), size(size) {
    for (int64_t parent = size / 2; parent-- > 0;)
      sink(parent, items[parent]);
  }

  bool empty() const { return size == 0; }
  const Item &top() const { return items[0]; }
  void replaceTop(Item item) { sink(0, item); }
  void pop() { sink(0, items[--size]); }

private:
  static bool isAbove(const Item &a, const Item &b) {
    return FirstOnTop ? a.precedes(b) : b.precedes(a);
  }

  void sink(int64_t hole, Item item) {
    for (int64_t child; (child = 2 * hole + 1) < size; hole = child) {
      if (child + 1 < size)
        child += isAbove(items[child + 1], items[child]);
      if (!isAbove(items[child], item))
        break;
      items[hole] = items[child];
    }
    items[hole] = item;
  }

  Item *items;
  int64_t size;
};

/// Sorts `count` items, at least one, whose positions rise. `spare` has room
/// for as many; returns whichever of the two arrays holds the result.
template <typename T>
Ranked<T> *radixSort(Ranked<T> *items, Ranked<T> *spare, int64_t count) {
  int32_t starts[sizeof(T)][256] = {};
  for (int64_t i = 0; i < count; ++i)
    for (unsigned byte = 0; byte < sizeof(T); ++byte)
      ++starts[byte][items[i].getDigit(byte)];

  for (unsigned byte = 0; byte < sizeof(T); ++byte) {
    if (starts[byte][items[0].getDigit(byte)] == count)
      continue;
    int32_t total = 0;
    for (int32_t &start : starts[byte]) {
      total += start;
      start = total - start;
    }
    for (int64_t i = 0; i < count; ++i)
      spare[starts[byte][items[i].getDigit(byte)]++] = items[i];
    Ranked<T> *sorted = spare;
    spare = items;
    items = sorted;
  }
  return items;
}

} // namespace firn::rt

#endif
