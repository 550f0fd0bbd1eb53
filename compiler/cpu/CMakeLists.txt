firn_tablegen(FirnCPUPassesIncGen Passes.td Passes.h.inc "-gen-pass-decls -name CPU")

firn_library(FirnCPU
  AlternateDirections.cpp
  Arithmetic.cpp
  BuildTables.cpp
  CodeBuilder.cpp
  CostModel.cpp
  EntryEmitter.cpp
  FoldConstants.cpp
  GenerateCode.cpp
  Jit.cpp
  KernelAnalysis.cpp
  KernelEmitter.cpp
  MachineCode.cpp
  MemoryAccess.cpp
  NarrowFloats.cpp
  PackWeights.cpp
  PairProducts.cpp
  PairedTerms.cpp
  Pieces.cpp
  Prefetcher.cpp
  Processors.cpp
  PromoteProducts.cpp
  ReductionEmitter.cpp
  Sanitizer.cpp
  Resources.cpp
  Schedule.cpp
  Strassen.cpp
  Target.cpp
  TileBlocks.cpp
  TileEmitter.cpp
  VectorMath.cpp
  Weights.cpp
  WidenConvolutions.cpp
  profile/Instrumentation.cpp
  profile/Launches.cpp
  profile/Peaks.cpp
  profile/Profile.cpp
  profile/Workload.cpp
  strips/Chains.cpp
  strips/FormStrips.cpp
  strips/Slices.cpp
  strips/StripEmitter.cpp
  winograd/ChooseTiles.cpp
  winograd/Epilogue.cpp
  winograd/Transforms.cpp
  winograd/Winograd.cpp
  LINK FirnBuilder FirnPlanDialect FirnRuntime
  DEPENDS FirnCPUPassesIncGen)
set_source_files_properties(Sanitizer.cpp PROPERTIES COMPILE_DEFINITIONS
  FIRN_SANITIZER_FOLDER="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib/linux")
