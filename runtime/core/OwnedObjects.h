// The tables, iterators and the like that an instance owns. The compiler
// numbers them. Only the code that makes one refers to its type, so a model
// links just the kinds that it uses.

#ifndef FIRN_RUNTIME_CORE_OWNEDOBJECTS_H
#define FIRN_RUNTIME_CORE_OWNEDOBJECTS_H

#include "runtime/core/Instance.h"

namespace firn::rt {

struct OwnedObject {
  void *data;
  size_t bytes;
  void (*clear)(void *data, const firn_allocator &allocator);
};

/// Allocates `object.data`, uninitialised. Fails the call in the name of `node`
/// and returns null if there is no memory.
void *addObject(firn_instance *instance, const char *node, int64_t number,
                OwnedObject object);

/// Does nothing if there is no such object.
void destroyObject(firn_instance *instance, int64_t number);
void destroyObjects(firn_instance *instance);

/// Null if it has not been made.
template <typename T> T *findObject(firn_instance *instance, int64_t number) {
  return static_cast<T *>(number < instance->objectCount
                              ? instance->objects[number].data
                              : nullptr);
}

template <typename T>
void clearObject(void *data, const firn_allocator &allocator) {
  static_cast<T *>(data)->clear(allocator);
}

/// For a number that is not known to be that of a `T`.
template <typename T> bool isObject(firn_instance *instance, int64_t number) {
  return findObject<T>(instance, number) &&
         instance->objects[number].clear == clearObject<T>;
}

/// The object with this number, which starts as `T{}` and never moves. Its
/// `clear(allocator)` is called at its end. Null if the call has failed.
template <typename T>
T *getObject(firn_instance *instance, const char *node, int64_t number) {
  static_assert(__is_trivially_copyable(T));
  if (T *object = findObject<T>(instance, number))
    return object;
  void *data =
      addObject(instance, node, number, {nullptr, sizeof(T), clearObject<T>});
  if (T fresh{}; data)
    memcpy(data, static_cast<void *>(&fresh), sizeof(T));
  return static_cast<T *>(data);
}

} // namespace firn::rt

#endif
