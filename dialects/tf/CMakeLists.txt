firn_library(FirnTFDialect DType.cpp NodeLocation.cpp Schema.cpp TFDialect.cpp)
