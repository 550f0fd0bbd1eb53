// From the module of kernels to PTX, and to the table that the runtime reads.

#ifndef FIRN_COMPILER_CUDA_PTX_H
#define FIRN_COMPILER_CUDA_PTX_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/Module.h"

namespace firn::cuda {

/// Reads a name such as sm_80.
llvm::Expected<unsigned> parseArchitecture(llvm::StringRef name);

class DeviceCode {
public:
  /// Takes the kernels out of `module`, which `cuda-generate-kernels` has seen.
  static llvm::Expected<DeviceCode> compile(mlir::ModuleOp module,
                                            unsigned architecture);

  /// For the architecture that was asked for.
  std::string getPtx() const { return getImage(architecture); }
  /// Defines `firn_rt_cuda_code`.
  void addTo(llvm::Module &module) const;

private:
  struct Kernel {
    std::string name, description;
    int64_t threads, sharedBytes;
    bool isChecked, isHeavy;
  };

  std::string getImage(unsigned architecture) const;

  unsigned architecture;
  /// With the instructions of every image.
  std::string text;
  std::vector<Kernel> kernels;
  /// A node and a message for each.
  std::vector<std::string> checks;
};

} // namespace firn::cuda

#endif
