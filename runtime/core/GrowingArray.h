// What the runtime's arrays share, wherever their memory comes from.

#ifndef FIRN_RUNTIME_CORE_GROWINGARRAY_H
#define FIRN_RUNTIME_CORE_GROWINGARRAY_H

#include <stdint.h>
#include <string.h>

namespace firn::rt {

/// Elements move as bytes when it grows. If there is no memory, it stays as it
/// was. `Owner` derives from it, frees the last block, and has:
///
///     static constexpr int64_t Slack;   // spare elements in the first block
///     void *takeBlock(int64_t bytes);   // reports failure; -1 has overflowed
///     void returnBlock(void *block, int64_t bytes);   // may be null
template <typename T, typename Owner> class GrowingArray {
public:
  int64_t size() const { return count; }
  int64_t getCapacity() const { return capacity; }
  T *begin() const { return elements; }
  T *end() const { return elements + count; }
  T &operator[](int64_t index) const { return elements[index]; }

  /// Adds `more` uninitialised elements, and returns the first or null.
  T *extend(int64_t more) {
    if (uint64_t(more) >= uint64_t(capacity - count) && !grow(more))
      return nullptr;
    count += more;
    return end() - more;
  }
  void push(const T &element) { append(&element, 1); }
  void append(const T *first, int64_t more) {
    static_assert(__is_trivially_copyable(T));
    if (T *room = more ? extend(more) : nullptr)
      memcpy(static_cast<void *>(room), first, more * sizeof(T));
  }

  /// `size` is at most the present one.
  void truncate(int64_t size) {
    if constexpr (!__is_trivially_destructible(T))
      for (int64_t i = size; i < count; ++i)
        elements[i].~T();
    count = size;
  }

private:
  friend Owner;
  GrowingArray() = default;

  [[gnu::noinline]] bool grow(int64_t more) {
    constexpr int64_t Size = sizeof(T), Most = (int64_t(1) << 60) / Size;
    bool fits = more >= 0 && more < Most;
    int64_t wanted = fits ? 2 * count + more + Owner::Slack : 0;
    auto &owner = static_cast<Owner &>(*this);
    void *larger = owner.takeBlock(fits ? wanted * Size : -1);
    if (!larger)
      return false;
    if (count)
      memcpy(larger, static_cast<void *>(elements), count * Size);
    owner.returnBlock(elements, capacity * Size);
    elements = static_cast<T *>(larger);
    capacity = wanted;
    return true;
  }

  T *elements = nullptr;
  int64_t count = 0, capacity = 0;
};

} // namespace firn::rt

#endif
