// The functions that generated code calls. They are linked into each model as
// bitcode and hidden there, so this interface may change with any release.

#ifndef FIRN_RUNTIME_CORE_ABI_H
#define FIRN_RUNTIME_CORE_ABI_H

#include "firn/runtime.h"

extern "C" {

/// A compiled entry. The caller has checked the inputs' ranks and static sizes.
/// A static output is written to `data`; a dynamic one has its `data` and its
/// dynamic sizes set. An entry reports failure through `firn_rt_fail`.
using firn_rt_entry = void (*)(firn_instance *instance,
                               const firn_tensor *inputs, firn_tensor *outputs);

/// Runs tasks [begin, end) of a kernel.
using firn_rt_kernel = void (*)(void *arguments, int64_t begin, int64_t end);

/// The instance's arena, aligned to 64 bytes.
void *firn_rt_arena(firn_instance *instance);

/// Takes a 64-byte-aligned buffer, valid until it is freed or the next call
/// starts. Fails the call in the name of `node` and returns null if there is
/// no memory or `bytes` is negative. A buffer of no bytes is not null.
/// Both functions are for the entry's own thread only.
void *firn_rt_alloc(firn_instance *instance, const char *node, int64_t bytes);
void firn_rt_free(firn_instance *instance, void *buffer);

/// Fails the call with "<node>: <format>", where each {} of `format` stands for
/// the next of `values`. Any thread may call it; the first failure is kept.
void firn_rt_fail(firn_instance *instance, const char *node, const char *format,
                  const int64_t *values);

/// Nonzero once the call has failed.
int32_t firn_rt_failed(firn_instance *instance);

/// Runs tasks [0, count), split into one contiguous range for each thread that
/// is worth waking. `cycles` estimates the time of all of them on one core.
void firn_rt_parallel(firn_instance *instance, firn_rt_kernel kernel,
                      void *arguments, int64_t count, int64_t cycles);

/// Runs strips [0, count), each with `bytes` of scratch memory and taking about
/// `cycles`. Threads share out the strips if that is even enough, and else each
/// of a strip's kernels. Fails the call if there is no memory.
using firn_rt_strip = void (*)(void *arguments, void *scratch, int64_t strip);
void firn_rt_strips(firn_instance *instance, firn_rt_strip strip,
                    void *arguments, int64_t count, int64_t cycles,
                    int64_t bytes);

/// The instance's seed for random ops. For the entry's own thread only.
uint64_t firn_rt_seed(firn_instance *instance);

/// How many calls the instance ran before this one.
uint64_t firn_rt_call_count(firn_instance *instance);
}

#endif
