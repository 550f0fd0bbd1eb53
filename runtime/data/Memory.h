// Counted objects and arrays that outlive a call. If there is no memory for
// one, the call fails.

#ifndef FIRN_RUNTIME_DATA_MEMORY_H
#define FIRN_RUNTIME_DATA_MEMORY_H

#include "runtime/core/Instance.h"

#include <string.h>

namespace firn::rt::data {
/// For placement new, without the C++ library.
struct Place {
  void *address;
};
} // namespace firn::rt::data

inline void *operator new(size_t, firn::rt::data::Place place) {
  return place.address;
}

namespace firn::rt::data {

/// From the instance's allocator. A negative size is one that has overflowed.
void *allocate(firn_instance *instance, int64_t bytes);
void release(firn_instance *instance, void *block, int64_t bytes);

/// -1 if an operand is, or if the product overflows.
inline int64_t multiply(int64_t a, int64_t b) {
  int64_t product;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? -1
                                                                  : product;
}

/// Lives for as long as a `Ref` refers to it.
class Object {
public:
  explicit Object(firn_instance *instance) : instance(instance) {}
  Object(const Object &) = delete;
  virtual ~Object() = default;
  /// `drop` frees the memory. This keeps the C++ library out of the vtable.
  static void operator delete(void *) {}

  void retain() { ++references; }
  void drop();

  bool hasFailed() const { return firn_rt_failed(instance); }

  firn_instance *const instance;
  int64_t objectBytes = 0;

private:
  int64_t references = 0;
};

template <typename T> class Ref {
public:
  Ref(T *object = nullptr) : object(object) {
    if (object)
      object->retain();
  }
  Ref(const Ref &other) : Ref(other.object) {}
  template <typename U> Ref(const Ref<U> &other) : Ref(other.get()) {}
  Ref &operator=(Ref other) {
    swap(other);
    return *this;
  }
  ~Ref() {
    if (object)
      object->drop();
  }

  void swap(Ref &other) {
    T *own = object;
    object = other.object;
    other.object = own;
  }

  T *get() const { return object; }
  T *operator->() const { return object; }
  T &operator*() const { return *object; }
  explicit operator bool() const { return object; }

private:
  T *object;
};

/// For the objects that an instance owns, which cannot hold a `Ref`.
template <typename T> void replace(T *&counted, T *other = nullptr) {
  if (other)
    other->retain();
  if (counted)
    counted->drop();
  counted = other;
}

/// Null if the call has failed, be it in the constructor.
template <typename T, typename... Arguments>
Ref<T> make(firn_instance *instance, Arguments &&...arguments) {
  void *memory = allocate(instance, sizeof(T));
  if (!memory)
    return {};
  Ref<T> object = new (Place{memory}) T(arguments...);
  object->objectBytes = sizeof(T);
  return firn_rt_failed(instance) ? Ref<T>() : object;
}

/// Elements move as bytes when it grows.
template <typename T> class Array {
public:
  explicit Array(firn_instance *instance) : instance(instance) {}
  Array(const Array &) = delete;
  ~Array() { reset(); }

  int64_t size() const { return count; }
  int64_t getCapacity() const { return capacity; }
  T *begin() const { return elements; }
  T *end() const { return elements + count; }
  T &operator[](int64_t index) const { return elements[index]; }

  /// Adds uninitialised elements, and returns the first or null.
  T *extend(int64_t more) {
    if (uint64_t(more) >= uint64_t(capacity - count) && !grow(more))
      return nullptr;
    count += more;
    return end() - more;
  }
  template <typename... Arguments> T *emplace(Arguments &&...arguments) {
    T *room = extend(1);
    return room ? new (Place{room}) T(arguments...) : nullptr;
  }

  void truncate(int64_t size) {
    if constexpr (!__is_trivially_destructible(T))
      for (int64_t i = size; i < count; ++i)
        elements[i].~T();
    count = size;
  }
  void dropFront(int64_t dropped) {
    if constexpr (!__is_trivially_destructible(T))
      for (int64_t i = 0; i < dropped; ++i)
        elements[i].~T();
    if (dropped)
      memmove(static_cast<void *>(elements),
              static_cast<void *>(elements + dropped),
              (count - dropped) * sizeof(T));
    count -= dropped;
  }
  /// Empties it and frees its memory.
  void reset() {
    truncate(0);
    release(instance, elements, capacity * sizeof(T));
    elements = nullptr;
    capacity = 0;
  }

  firn_instance *const instance;

private:
  [[gnu::noinline]] bool grow(int64_t more) {
    constexpr int64_t Most = (int64_t(1) << 60) / sizeof(T);
    int64_t wanted = more < 0 || more > Most ? -1 : 2 * count + more + 1;
    void *larger = allocate(instance, multiply(wanted, sizeof(T)));
    if (!larger)
      return false;
    if (count)
      memcpy(larger, static_cast<void *>(elements), count * sizeof(T));
    release(instance, elements, capacity * sizeof(T));
    elements = static_cast<T *>(larger);
    capacity = wanted;
    return true;
  }

  T *elements = nullptr;
  int64_t count = 0, capacity = 0;
};

/// For types that `Array` can move.
template <typename T> void swapBytes(T &a, T &b) {
  char spare[sizeof(T)];
  memcpy(spare, static_cast<void *>(&a), sizeof(T));
  memmove(static_cast<void *>(&a), static_cast<void *>(&b), sizeof(T));
  memcpy(static_cast<void *>(&b), spare, sizeof(T));
}

} // namespace firn::rt::data

#endif
