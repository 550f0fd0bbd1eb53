firn_library(FirnCheckpoint
  Checkpoint.cpp
  ObjectGraph.cpp
  OptimizerSlots.cpp
  LINK FirnFileFormats)
