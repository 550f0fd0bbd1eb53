firn_library(FirnImport
  Attributes.cpp
  Constants.cpp
  FeedTypes.cpp
  FinalTensors.cpp
  FunctionBuilder.cpp
  Graph.cpp
  Import.cpp
  Schedule.cpp
  Subgraph.cpp
  Types.cpp
  UnsupportedOps.cpp
  LINK FirnModel FirnTFDialect)
