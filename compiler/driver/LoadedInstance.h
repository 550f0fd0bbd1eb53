// An instance of a model that is loaded into this process.

#ifndef FIRN_COMPILER_DRIVER_LOADEDINSTANCE_H
#define FIRN_COMPILER_DRIVER_LOADEDINSTANCE_H

#include "compiler/driver/Arrays.h"

namespace firn {

/// It owns the memory for the outputs of every entry.
class LoadedInstance {
public:
  static llvm::Expected<LoadedInstance> create(const firn_model_info &model,
                                               const firn_options &options);

  const firn_model_info &getInfo() const { return *model; }
  llvm::Error call(int32_t entry, llvm::ArrayRef<firn_tensor> inputs);
  /// Of the last call.
  firn_status getStatus() const { return status; }
  /// They are valid until the next call.
  llvm::ArrayRef<firn_tensor> getOutputs(int32_t entry) const {
    return outputs[entry];
  }

private:
  LoadedInstance(const firn_model_info &model, firn_instance *instance)
      : model(&model), instance(instance, model.destroy) {}

  const firn_model_info *model;
  std::unique_ptr<firn_instance, void (*)(firn_instance *)> instance;
  firn_status status = FIRN_OK;
  std::vector<std::vector<firn_tensor>> outputs;
  std::vector<AlignedBytes> buffers;
};

} // namespace firn

#endif
