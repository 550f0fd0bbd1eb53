firn_library(FirnDriver
  Compile.cpp
  ModelInterface.cpp
  Outputs.cpp
  Pipeline.cpp
  Registration.cpp
  LINK FirnCPU FirnEmit FirnImport FirnLower FirnPasses)
