// Keeps an instance's objects in an array that grows.

#include "runtime/core/OwnedObjects.h"

namespace firn::rt {

static void releaseArray(firn_instance *instance) {
  if (instance->objects)
    instance->allocator.release(instance->allocator.context, instance->objects,
                                instance->objectCount * sizeof(OwnedObject));
}

static bool growArray(firn_instance *instance, int64_t count) {
  auto *objects = static_cast<OwnedObject *>(instance->allocator.allocate(
      instance->allocator.context, count * sizeof(OwnedObject)));
  if (!objects)
    return false;
  for (int64_t i = 0; i < count; ++i)
    objects[i] =
        i < instance->objectCount ? instance->objects[i] : OwnedObject{};
  releaseArray(instance);
  instance->objects = objects;
  instance->objectCount = count;
  return true;
}

void *addObject(firn_instance *instance, const char *node, int64_t number,
                OwnedObject object) {
  if (number < instance->objectCount || growArray(instance, 2 * number + 1))
    object.data =
        instance->allocator.allocate(instance->allocator.context, object.bytes);
  if (object.data)
    instance->objects[number] = object;
  else
    failForMemory(instance, node);
  return object.data;
}

void destroyObject(firn_instance *instance, int64_t number) {
  if (!findObject<void>(instance, number))
    return;
  OwnedObject object = instance->objects[number];
  instance->objects[number] = {};
  object.clear(object.data, instance->allocator);
  instance->allocator.release(instance->allocator.context, object.data,
                              object.bytes);
}

void destroyObjects(firn_instance *instance) {
  for (int64_t number = instance->objectCount; number-- > 0;)
    destroyObject(instance, number);
  releaseArray(instance);
}

} // namespace firn::rt

extern "C" void firn_rt_destroy_object(firn_instance *instance, const char *,
                                       int64_t number) {
  firn::rt::destroyObject(instance, number);
}
