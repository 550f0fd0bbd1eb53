firn_library(FirnEntryOptions
  EntryOptions.cpp
  EvaluationOptions.cpp
  ModelOptions.cpp)

firn_tool(firn
  BenchCommand.cpp
  CodeOptions.cpp
  Command.cpp
  CompileCommand.cpp
  EvalCommand.cpp
  InspectCommand.cpp
  Main.cpp
  OpsCommand.cpp
  StripCommand.cpp
  VarsCommand.cpp
  LINK FirnDriver FirnEntryOptions)
set_property(SOURCE Main.cpp
  PROPERTY COMPILE_DEFINITIONS FIRN_VERSION="${PROJECT_VERSION}")
