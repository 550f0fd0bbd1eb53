firn_tablegen(FirnReplicasPassesIncGen Passes.td
  Passes.h.inc "-gen-pass-decls -name Replicas")

firn_library(FirnReplicas
  Accesses.cpp
  Agreement.cpp
  DatasetLoops.cpp
  Datasets.cpp
  Exchanges.cpp
  Flatten.cpp
  Flow.cpp
  Gradients.cpp
  LowerCollectives.cpp
  Replicate.cpp
  Roles.cpp
  Totals.cpp
  Variation.cpp
  LINK FirnDialect FirnTFDialect
  DEPENDS FirnReplicasPassesIncGen)
