firn_library(FirnDriver
  Arrays.cpp
  Compile.cpp
  Evaluate.cpp
  GraphVariables.cpp
  Inspect.cpp
  LoadedModel.cpp
  ModelContext.cpp
  ModelInterface.cpp
  OpReference.cpp
  Outputs.cpp
  Pipeline.cpp
  Registration.cpp
  Strip.cpp
  LINK FirnCPU FirnEmit FirnImport FirnLower FirnPasses)
