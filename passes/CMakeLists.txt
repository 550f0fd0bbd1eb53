firn_tablegen(FirnPassesIncGen Passes.td Passes.h.inc "-gen-pass-decls -name Firn")

file(GLOB lower CONFIGURE_DEPENDS lower/*.cpp lower/*/*.cpp)
firn_library(FirnLower
  ${lower}
  LINK FirnBuilder
  DEPENDS FirnPassesIncGen)

firn_library(FirnPasses
  VerifyStage.cpp
  fusion/ExpandOps.cpp
  fusion/Fuse.cpp
  fusion/NormalizeLoops.cpp
  fusion/OutlineKernels.cpp
  fusion/Overwrites.cpp
  fusion/SplitReductions.cpp
  fusion/Winograd.cpp
  loops/DropUnusedResults.cpp
  loops/HoistInvariants.cpp
  loops/LiftContractions.cpp
  loops/SinkUpdates.cpp
  loops/Stepwise.cpp
  memory/Arena.cpp
  memory/Buffers.cpp
  memory/Liveness.cpp
  memory/PlanMemory.cpp
  simplify/FoldPadding.cpp
  simplify/FoldScales.cpp
  LINK FirnBuilder FirnPlanDialect
  DEPENDS FirnPassesIncGen)
