firn_library(FirnEntryOptions EntryOptions.cpp)

firn_tool(firn
  CompileCommand.cpp
  Main.cpp
  OpsCommand.cpp
  LINK FirnDriver FirnEntryOptions)
set_property(SOURCE Main.cpp
  PROPERTY COMPILE_DEFINITIONS FIRN_VERSION="${PROJECT_VERSION}")
