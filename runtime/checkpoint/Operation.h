// What surrounds a save or a restore of an instance.

#ifndef FIRN_RUNTIME_CHECKPOINT_OPERATION_H
#define FIRN_RUNTIME_CHECKPOINT_OPERATION_H

#include "runtime/checkpoint/Job.h"
#include "runtime/core/Instance.h"

namespace firn::rt::checkpoint {

/// Runs `body(job)` as a call of the instance, which gets the job's failure.
template <typename Body>
firn_status operate(firn_instance *instance, const char *path, Body body) {
  if (!instance)
    return FIRN_INVALID_ARGUMENT;
  instance->status = FIRN_OK;
  if (!path)
    return fail(instance, FIRN_INVALID_ARGUMENT,
                "the checkpoint's path is a null pointer");
  releaseOldStrings(instance);
  Job job(instance->allocator);
  body(job);
  if (job.hasFailed()) {
    // The message of an instance is one line.
    const char *cause = job.getMessage(), *advice = strrchr(cause, '\n');
    fail(instance,
         job.isOutOfMemory() ? FIRN_OUT_OF_MEMORY : FIRN_CHECKPOINT_FAILED,
         "%.*s%s%s", advice ? static_cast<int>(advice - cause) : INT32_MAX,
         cause, advice ? "; " : "", advice ? advice + 1 : "");
  }
  return instance->status;
}

} // namespace firn::rt::checkpoint

#endif
