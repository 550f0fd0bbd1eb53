firn_tablegen(FirnPassesIncGen Passes.td Passes.h.inc "-gen-pass-decls -name Firn")

file(GLOB rules CONFIGURE_DEPENDS lower/rules/*.cpp)
firn_library(FirnLower
  lower/LowerTF.cpp
  lower/Node.cpp
  lower/RuleTable.cpp
  lower/Strings.cpp
  ${rules}
  LINK FirnBuilder
  DEPENDS FirnPassesIncGen)

firn_library(FirnPasses
  VerifyStage.cpp
  fusion/ExpandOps.cpp
  fusion/Fuse.cpp
  fusion/NormalizeLoops.cpp
  fusion/OutlineKernels.cpp
  fusion/SplitReductions.cpp
  fusion/Winograd.cpp
  memory/Arena.cpp
  memory/PlanMemory.cpp
  simplify/FoldPadding.cpp
  simplify/FoldScales.cpp
  LINK FirnBuilder FirnPlanDialect
  DEPENDS FirnPassesIncGen)
