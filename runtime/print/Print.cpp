// The output of the graph's Print and Assert ops.

#include "runtime/core/Instance.h"

#include <stdio.h>

/// `stream` is 1 for standard output, 2 for standard error and 0 for none.
extern "C" void firn_rt_print(firn_instance *, const char *, int64_t stream,
                              const firn_string *text) {
  if (stream && text->size)
    fwrite(text->data, 1, text->size, stream == 1 ? stdout : stderr);
}

extern "C" void firn_rt_assert(firn_instance *instance, const char *node,
                               int64_t holds, const firn_string *text) {
  constexpr int64_t Room = sizeof instance->message;
  if (!holds)
    firn::rt::failInNode(instance, FIRN_NODE_FAILED, node, "%.*s",
                         int(text->size < Room ? text->size : Room),
                         text->data);
}

/// How often the instance has run this node before.
extern "C" void firn_rt_count_print(firn_instance *instance, const char *node,
                                    int64_t key, int64_t *earlier) {
  uint64_t *count = instance->streams.find(key, instance->allocator);
  if (count)
    *earlier = int64_t((*count)++);
  else
    firn_rt_fail(instance, node, "out of memory", nullptr);
}
