// Numbers the distinct rows of a matrix in the order of their first appearance.

#include "runtime/core/Parallel.h"
#include "runtime/order/Keys.h"
#include "runtime/text/Hashes.h"

#include <string.h>

namespace firn::rt {
namespace {

/// Maps rows to their numbers, by linear probing. It starts no larger than the
/// second cache and grows, so that few distinct rows stay there however many
/// rows there are.
template <typename Hash> class RowTable {
public:
  struct Slot {
    Hash hash;
    /// Negative in a free slot.
    int32_t number;
  };

  RowTable(firn_instance *instance, const char *node, int64_t rows)
      : instance(instance), node(node) {
    // Collisions cost mispredicted branches, and free slots next to nothing.
    while (firstBits < MaxFirstBits && (int64_t(1) << firstBits) < 4 * rows)
      ++firstBits;
  }
  ~RowTable() { firn_rt_free(instance, slots); }

  /// The slot whose number passes `matches`, or else a free one.
  Slot &find(Hash hash, auto matches) const {
    for (uint64_t at = hash >> (8 * sizeof(Hash) - bits);; ++at) {
      Slot &slot = slots[at & (getCapacity() - 1)];
      if (slot.number < 0 || (slot.hash == hash && matches(slot.number)))
        return slot;
    }
  }

  /// Keeps the table at most half full. False if the call has failed.
  bool reserve(int64_t count) { return 2 * count <= getCapacity() || grow(); }

private:
  static constexpr unsigned MaxFirstBits = 14;

  int64_t getCapacity() const { return int64_t(1) << bits; }

  bool grow() {
    Slot *old = slots;
    int64_t oldCapacity = old ? getCapacity() : 0;
    bits = old ? bits + 1 : firstBits;
    int64_t bytes = getCapacity() * sizeof(Slot);
    slots = static_cast<Slot *>(firn_rt_alloc(instance, node, bytes));
    if (slots) {
      memset(slots, -1, bytes);
      for (int64_t i = 0; i < oldCapacity; ++i)
        if (old[i].number >= 0)
          find(old[i].hash, [](int32_t) { return false; }) = old[i];
    }
    firn_rt_free(instance, old);
    return slots;
  }

  firn_instance *instance;
  const char *node;
  Slot *slots = nullptr;
  unsigned bits = 0, firstBits = 4;
};

/// One to one, so two single elements are equal if their hashes are.
template <typename Hash> Hash mix(Hash x) {
  constexpr auto GoldenRatio = Hash(0x9e3779b97f4a7c15 >> (64 - 8 * sizeof x));
  x *= GoldenRatio;
  return (x ^ (x >> (4 * sizeof x))) * GoldenRatio;
}

/// Strings of one key may differ.
template <typename T> constexpr bool HasExactKeys = !__is_same(T, Text);

bool differ(auto a, auto b) { return a != b; }
bool differ(Text a, Text b) { return !areEqual(a, b); }

/// Returns how many rows are distinct. A NaN differs even from itself.
/// `getKey` takes the offset of an element.
template <typename T>
[[gnu::always_inline]] inline int32_t
numberRows(firn_instance *instance, const char *node, const T *x, int64_t rows,
           int64_t width, int32_t *numbers, int32_t *firsts, auto getKey) {
  using Key = decltype(getKey(0));
  RowTable<Key> table(instance, node, rows);
  int32_t count = 0;
  for (int64_t row = 0; row < rows && table.reserve(count + 1); ++row) {
    const T *elements = x + row * width;
    Key hash = 0;
    bool hasNaN = false;
    for (int64_t i = 0; i < width; ++i) {
      hash = mix(hash ^ getKey(row * width + i));
      if constexpr (HasExactKeys<T>)
        hasNaN |= isNaN(elements[i]);
    }
    int32_t number = count;
    if (!hasNaN) {
      auto &slot = table.find(hash, [&](int32_t other) {
        // Among the strings of one size up to a word, hash64 is one to one.
        if constexpr (!HasExactKeys<T>)
          if (width == 1 && elements->size <= int64_t{sizeof hash})
            return elements->size == x[firsts[other]].size;
        for (int64_t i = HasExactKeys<T>; i < width; ++i)
          if (differ(x[firsts[other] * width + i], elements[i]))
            return false;
        // Given the rest, equal hashes make the first keys equal too.
        return true;
      });
      if (slot.number < 0)
        slot = {hash, count};
      number = slot.number;
    }
    numbers[row] = number;
    if (number == count)
      firsts[count++] = int32_t(row);
  }
  return count;
}

} // namespace

/// `firsts` gets the first row that has each number.
#define FIRN_DEFINE(SUFFIX, T)                                                 \
  extern "C" void firn_rt_unique_##SUFFIX(                                     \
      firn_instance *instance, const char *node, const T *x, int64_t rows,     \
      int64_t width, int32_t *numbers, int32_t *firsts, int32_t *count) {      \
    auto getKey = [x](int64_t i) { return toKey(x[i]); };                      \
    *count = width == 1 ? numberRows(instance, node, x, rows, 1, numbers,      \
                                     firsts, getKey)                           \
                        : numberRows(instance, node, x, rows, width, numbers,  \
                                     firsts, getKey);                          \
  }
FIRN_FOR_EACH_KEYED_TYPE(FIRN_DEFINE)

extern "C" void firn_rt_unique_string(firn_instance *instance, const char *node,
                                      const Text *x, int64_t rows,
                                      int64_t width, int32_t *numbers,
                                      int32_t *firsts, int32_t *count) {
  Scratch<uint64_t> hashes(instance, node, rows * width);
  if (!hashes)
    return;
  firn_rt_hash(instance, node, x, rows * width, hashes);
  *count = numberRows(instance, node, x, rows, width, numbers, firsts,
                      [&](int64_t i) { return hashes[i]; });
}

} // namespace firn::rt
