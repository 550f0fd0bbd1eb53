// Passes strings into and out of an entry. Inside it, a string points at the
// caller's bytes or at the model's constants, and is moved without them.

#include "runtime/core/Instance.h"
#include "runtime/text/Bytes.h"

using namespace firn::rt;

static firn_status checkInput(firn_instance *instance, const firn_tensor &input,
                              const firn_tensor_info &declared) {
  Strings strings(input);
  for (const firn_string &string : strings)
    if (string.size < 0 || (string.size && !string.data))
      return fail(
          instance, FIRN_INVALID_ARGUMENT, "string %td of input '%s' %s",
          &string - strings.begin(), declared.name,
          string.size < 0 ? "has a negative size" : "is a null pointer");
  return FIRN_OK;
}

/// Stands in for an entry that takes or gives strings.
extern "C" void firn_rt_run_with_strings(firn_instance *instance,
                                         const firn_tensor *inputs,
                                         firn_tensor *outputs,
                                         const firn_entry_info *entry,
                                         firn_rt_entry function) {
  for (int32_t i = 0; i < entry->input_count; ++i)
    if (entry->inputs[i].dtype == FIRN_STRING &&
        checkInput(instance, inputs[i], entry->inputs[i]))
      return;

  // The entry writes an output of static size to `data`, whatever its dtype.
  for (int32_t i = 0; i < entry->output_count; ++i)
    if (const firn_tensor_info &info = entry->outputs[i];
        info.dtype == FIRN_STRING && !isDynamic(info))
      outputs[i].data = firn_rt_alloc(
          instance, info.name, countBytes(FIRN_STRING, info.rank, info.shape));
  if (!firn_rt_failed(instance))
    function(instance, inputs, outputs);

  for (int32_t i = 0; i < entry->output_count && !firn_rt_failed(instance);
       ++i) {
    if (entry->outputs[i].dtype != FIRN_STRING)
      continue;
    Strings strings(outputs[i]);
    if (void *room =
            firn_rt_alloc(instance, entry->outputs[i].name, strings.sumSizes()))
      strings.moveBytesTo(room);
  }
}
