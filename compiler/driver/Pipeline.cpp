// The whole pipeline. docs/architecture.md says why each step is where it is.

#include "compiler/driver/Pipeline.h"

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/profile/Instrumentation.h"
#include "compiler/cuda/Passes.h"
#include "compiler/driver/Options.h"
#include "passes/Passes.h"
#include "passes/replicas/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace firn;

void firn::buildTFToFirn(OpPassManager &passes,
                         const Replication *replication) {
  passes.addPass(createVerifyStage({"tf"}));
  passes.addNestedPass<func::FuncOp>(createResolveRefs());
  passes.addPass(createFreezeVariables());
  if (replication)
    passes.addPass(
        replicas::createReplicate({llvm::to_vector(replication->gradients),
                                   llvm::to_vector(replication->ownVariables),
                                   replication->sharesDatasets}));
  passes.addPass(createLowerTF());
  passes.addPass(createMergeIncrements());
  OpPassManager &entry = passes.nest<func::FuncOp>();
  entry.addPass(createFoldPadding());
  entry.addPass(createFoldScales());
  entry.addPass(createCheckProducts());
  passes.addPass(createVerifyStage({"firn"}));
}

static Precision getPrecision(const TargetOptions &target) {
  return target.roundsProducts   ? Precision::BF16
         : target.multipliesTF32 ? Precision::TF32
                                 : Precision::F32;
}

static void addFusion(OpPassManager &entry, FusionRound round) {
  entry.addPass(createFuse({round}));
  entry.addPass(createJoinInPlace());
  entry.addPass(createSimplifyMath());
}

static void fuseForCPU(OpPassManager &entry, const TargetOptions &target) {
  // float16 must not be rounded further, to bfloat16.
  if (!target.roundsProducts)
    entry.addPass(cpu::createPromoteProducts({target.triple, target.cpu}));
  entry.addPass(cpu::createWidenConvolutions({target.triple, target.cpu}));
  entry.addPass(cpu::createChooseWinogradTiles({target.triple, target.cpu}));
  if (!target.roundsProducts)
    entry.addPass(cpu::createStrassen({target.triple, target.cpu}));
  entry.addPass(createExpandOps({target.roundsProducts}));
  addFusion(entry, FusionRound::Single);
  entry.addPass(cpu::createWinograd({target.triple, target.cpu}));
}

static void fuseForGPU(OpPassManager &entry) {
  entry.addPass(createScaleWeights());
  entry.addPass(createExpandOps());
  entry.addPass(createFuse({FusionRound::Pointwise}));
  entry.addPass(createJoinContractions());
  addFusion(entry, FusionRound::Recomputing);
}

static void tuneForCPU(OpPassManager &fused, const TargetOptions &target) {
  fused.addPass(createSplitReductions());
  fused.addPass(cpu::createPairProducts({target.triple, target.cpu}));
  fused.addPass(createNormalizeLoops());
  fused.addPass(cpu::createPackWeights({target.triple, target.cpu}));
  fused.addPass(createHoistInvariants());
  fused.addPass(cpu::createFormStrips({target.triple, target.cpu}));
  fused.addPass(cpu::createAlternateDirections({target.triple, target.cpu}));
}

static void tuneForGPU(OpPassManager &fused, const TargetOptions &target) {
  fused.addPass(cuda::createIsolateProducts(
      {getPrecision(target), target.usesLibraries}));
  fused.addPass(
      cuda::createCutReductions({getPrecision(target), target.usesLibraries}));
  fused.addPass(createNormalizeLoops());
  fused.addPass(createHoistInvariants());
}

void firn::buildFirnToKernels(OpPassManager &passes,
                              const TargetOptions &target) {
  passes.addNestedPass<func::FuncOp>(replicas::createLowerCollectives());
  passes.addPass(createHoistReads());
  OpPassManager &entry = passes.nest<func::FuncOp>();
  entry.addPass(createDropUnusedResults());
  entry.addPass(createHoistInvariants());
  entry.addPass(createLiftContractions());
  entry.addPass(createDropUnusedResults());
  entry.addPass(createSinkUpdates());
  target.onDevice ? fuseForGPU(entry) : fuseForCPU(entry, target);
  passes.addPass(createAssignInPlace());
  passes.addPass(createMergeUpdates());
  OpPassManager &fused = passes.nest<func::FuncOp>();
  fused.addPass(createNormalizeLoops());
  target.onDevice ? tuneForGPU(fused, target) : tuneForCPU(fused, target);
  if (target.gathersNodes)
    fused.addPass(cpu::createGatherNodes());
  if (target.onDevice) {
    passes.addPass(createMoveScalars());
    passes.addNestedPass<func::FuncOp>(createHoistInvariants());
  }
  passes.addPass(createOutlineKernels());
  passes.addNestedPass<func::FuncOp>(createMergeDuplicates());
  passes.addPass(cpu::createFoldConstants());
  passes.addPass(cpu::createBuildTables());
  passes.addPass(createSymbolDCEPass());
  if (target.onDevice)
    passes.addPass(createPlaceOnDevice());
  passes.addPass(createVerifyStage({"kernels"}));
}

void firn::buildKernelsToPlan(OpPassManager &passes) {
  passes.addPass(createPlanMemory());
  passes.addPass(createAwaitChecks());
  passes.addPass(createVerifyStage({"plan"}));
}

void firn::buildPlanToCPU(OpPassManager &passes, const TargetOptions &target) {
  if (target.onDevice)
    passes.addPass(cuda::createGenerateKernels(
        {getPrecision(target), target.usesLibraries}));
  passes.addPass(cpu::createGenerateCode({target.triple, target.cpu}));
}
