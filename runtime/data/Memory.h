// Counted objects and arrays that outlive a call. If there is no memory for
// one, the call fails.

#ifndef FIRN_RUNTIME_DATA_MEMORY_H
#define FIRN_RUNTIME_DATA_MEMORY_H

#include "runtime/core/GrowingArray.h"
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

/// An array in memory from the instance's allocator.
template <typename T> class Array : public GrowingArray<T, Array<T>> {
public:
  explicit Array(firn_instance *instance) : instance(instance) {}
  Array(const Array &) = delete;
  ~Array() { reset(); }

  template <typename... Arguments> T *emplace(Arguments &&...arguments) {
    T *room = this->extend(1);
    return room ? new (Place{room}) T(arguments...) : nullptr;
  }

  void dropFront(int64_t dropped) {
    T *first = this->elements;
    if constexpr (!__is_trivially_destructible(T))
      for (int64_t i = 0; i < dropped; ++i)
        first[i].~T();
    this->count -= dropped;
    if (dropped)
      memmove(static_cast<void *>(first), static_cast<void *>(first + dropped),
              this->count * sizeof(T));
  }
  /// Empties it and frees its memory.
  void reset() {
    this->truncate(0);
    returnBlock(this->elements, this->capacity * sizeof(T));
    this->elements = nullptr;
    this->capacity = 0;
  }

  firn_instance *const instance;

private:
  friend GrowingArray<T, Array>;
  static constexpr int64_t Slack = 1;
  void *takeBlock(int64_t bytes) { return allocate(instance, bytes); }
  void returnBlock(void *block, int64_t bytes) {
    release(instance, block, bytes);
  }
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
