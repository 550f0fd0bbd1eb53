firn_tablegen(FirnTFOpsIncGen ControlFlowOps.td
  ControlFlowOps.h.inc -gen-op-decls
  ControlFlowOps.cpp.inc -gen-op-defs)

firn_library(FirnTFDialect
  Closures.cpp
  ControlFlowOps.cpp
  DType.cpp
  DatasetLoops.cpp
  NodeLocation.cpp
  Resources.cpp
  Schema.cpp
  TFDialect.cpp
  DEPENDS FirnTFOpsIncGen)
