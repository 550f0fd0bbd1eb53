firn_library(FirnCheckpoint
  Checkpoint.cpp
  Comparison.cpp
  Npz.cpp
  ObjectGraph.cpp
  OptimizerSlots.cpp
  LINK FirnFileFormats)
