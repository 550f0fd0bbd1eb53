// Hands the code to ORC. It has no initialisers, and so needs no platform.

#include "compiler/cpu/Jit.h"

#include "compiler/cpu/MachineCode.h"

using namespace llvm;

Expected<std::unique_ptr<orc::LLJIT>>
firn::cpu::createJit(mlir::ModuleOp code, const Target &target,
                     CodeGenOptLevel level) {
  auto context = std::make_unique<LLVMContext>();
  auto translated = translateToLLVM(code, *target.createMachine(), *context);
  if (!translated)
    return translated.takeError();
  orc::JITTargetMachineBuilder machine(target.triple);
  machine.setCPU(target.cpu)
      .setFeatures(target.features)
      .setCodeGenOptLevel(level);
  auto jit = orc::LLJITBuilder()
                 .setJITTargetMachineBuilder(machine)
                 .setPlatformSetUp(orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit.takeError();
  if (Error error =
          (*jit)->addIRModule({std::move(*translated), std::move(context)}))
    return error;
  return jit;
}
