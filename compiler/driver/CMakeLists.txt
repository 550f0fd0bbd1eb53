firn_library(FirnDriver
  Compile.cpp
  ModelInterface.cpp
  OpReference.cpp
  Outputs.cpp
  Pipeline.cpp
  Registration.cpp
  LINK FirnCPU FirnEmit FirnImport FirnLower FirnPasses)
