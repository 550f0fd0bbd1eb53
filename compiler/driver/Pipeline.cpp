// The whole pipeline. docs/architecture.md says why each step is where it is.

#include "compiler/driver/Pipeline.h"

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/profile/Instrumentation.h"
#include "passes/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

void firn::buildTFToFirn(OpPassManager &passes) {
  passes.addPass(createVerifyStage({"tf"}));
  passes.addNestedPass<func::FuncOp>(createResolveRefs());
  passes.addPass(createFreezeVariables());
  passes.addPass(createLowerTF());
  passes.addPass(createMergeIncrements());
  OpPassManager &entry = passes.nest<func::FuncOp>();
  entry.addPass(createFoldPadding());
  entry.addPass(createFoldScales());
  passes.addPass(createVerifyStage({"firn"}));
}

void firn::buildFirnToKernels(OpPassManager &passes,
                              const TargetOptions &target) {
  passes.addPass(createHoistReads());
  OpPassManager &entry = passes.nest<func::FuncOp>();
  entry.addPass(createDropUnusedResults());
  entry.addPass(createHoistInvariants());
  entry.addPass(createLiftContractions());
  entry.addPass(createDropUnusedResults());
  entry.addPass(createSinkUpdates());
  entry.addPass(cpu::createChooseWinogradTiles({target.triple, target.cpu}));
  if (!target.roundsProducts)
    entry.addPass(cpu::createStrassen({target.triple, target.cpu}));
  entry.addPass(createExpandOps({target.roundsProducts}));
  entry.addPass(createFuse());
  entry.addPass(createJoinInPlace());
  entry.addPass(createSimplifyMath());
  entry.addPass(cpu::createWinograd({target.triple, target.cpu}));
  passes.addPass(createAssignInPlace());
  passes.addPass(createMergeUpdates());
  OpPassManager &fused = passes.nest<func::FuncOp>();
  fused.addPass(createNormalizeLoops());
  fused.addPass(createSplitReductions());
  fused.addPass(cpu::createPairProducts({target.triple, target.cpu}));
  fused.addPass(createNormalizeLoops());
  fused.addPass(cpu::createPackWeights({target.triple, target.cpu}));
  fused.addPass(createHoistInvariants());
  fused.addPass(cpu::createFormStrips({target.triple, target.cpu}));
  fused.addPass(cpu::createAlternateDirections({target.triple, target.cpu}));
  if (target.gathersNodes)
    fused.addPass(cpu::createGatherNodes());
  passes.addPass(createOutlineKernels());
  passes.addPass(createCSEPass());
  passes.addPass(cpu::createFoldConstants());
  passes.addPass(cpu::createBuildTables());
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
