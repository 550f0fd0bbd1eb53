// Turns the statuses of firn/runtime.h into errors.

#include "compiler/driver/LoadedInstance.h"

#include "runtime/core/DType.h"

using namespace llvm;
using namespace firn;

Expected<LoadedInstance> LoadedInstance::create(const firn_model_info &model,
                                                const firn_options &options) {
  firn_instance *created = nullptr;
  if (model.create(&options, &created) != FIRN_OK) {
    StringRef cause = model.error(nullptr);
    return createStringError(cause.empty() ? "out of memory" : cause);
  }
  LoadedInstance result(model, created);
  for (const firn_entry_info &entry :
       ArrayRef(model.entries, model.entry_count)) {
    std::vector<firn_tensor> &tensors = result.outputs.emplace_back();
    for (const firn_tensor_info &info :
         ArrayRef(entry.outputs, entry.output_count)) {
      firn_tensor &tensor = tensors.emplace_back();
      if (rt::isView(info))
        continue;
      tensor.data = result.buffers.emplace_back(allocateFor(info)).get();
      if (!tensor.data)
        return createStringError(Twine("there is no memory for output '") +
                                 info.name + "'");
    }
  }
  return result;
}

Error LoadedInstance::call(int32_t entry, ArrayRef<firn_tensor> inputs) {
  status =
      model->call(instance.get(), entry, inputs.data(), outputs[entry].data());
  if (status == FIRN_OK)
    return Error::success();
  return createStringError(Twine(model->error(instance.get())));
}
