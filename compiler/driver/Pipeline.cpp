// The whole pipeline. docs/architecture.md says why each step is where it is.

#include "compiler/driver/Pipeline.h"

#include "compiler/cpu/Passes.h"
#include "passes/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

void firn::buildTFToFirn(OpPassManager &passes) {
  passes.addPass(createVerifyStage({"tf"}));
  passes.addPass(createLowerTF());
  OpPassManager &entry = passes.nest<func::FuncOp>();
  entry.addPass(createFoldPadding());
  entry.addPass(createFoldScales());
  passes.addPass(createVerifyStage({"firn"}));
}

void firn::buildFirnToKernels(OpPassManager &passes,
                              const TargetOptions &target) {
  OpPassManager &entry = passes.nest<func::FuncOp>();
  entry.addPass(createDropUnusedResults());
  entry.addPass(createHoistInvariants());
  entry.addPass(createLiftContractions());
  entry.addPass(createDropUnusedResults());
  entry.addPass(createSinkUpdates());
  entry.addPass(createExpandOps());
  entry.addPass(createFuse());
  entry.addPass(createWinograd());
  entry.addPass(createNormalizeLoops());
  entry.addPass(createSplitReductions());
  entry.addPass(createNormalizeLoops());
  entry.addPass(cpu::createPackWeights({target.triple, target.cpu}));
  entry.addPass(createHoistInvariants());
  entry.addPass(cpu::createAlternateDirections({target.triple, target.cpu}));
  passes.addPass(createOutlineKernels());
  passes.addPass(createCSEPass());
  passes.addPass(cpu::createFoldConstants());
  passes.addPass(createSymbolDCEPass());
  passes.addPass(createVerifyStage({"kernels"}));
}

void firn::buildKernelsToPlan(OpPassManager &passes) {
  passes.addPass(createPlanMemory());
  passes.addPass(createVerifyStage({"plan"}));
}

void firn::buildPlanToCPU(OpPassManager &passes, const TargetOptions &target) {
  passes.addPass(cpu::createGenerateCode({target.triple, target.cpu}));
}
