# The runtime is not linked into the compiler but carried by it, as one image
# for each target triple: runtime.bc, from which a model takes the functions
# that it uses, and main.o, the rest of an executable.

set(model_sources
  core/Abi.cpp
  core/BufferPool.cpp
  core/Call.cpp
  core/Instance.cpp
  core/Model.cpp
  core/ThreadPool.cpp
  core/Workspace.cpp
  order/Positions.cpp
  order/Suppression.cpp
  order/TopK.cpp
  order/Unique.cpp
  linalg/Decompositions.cpp
  linalg/Householder.cpp
  print/Summary.cpp
  random/Random.cpp
  spectra/Fourier.cpp
  text/Boundary.cpp
  text/Strings.cpp)

set(main_sources
  main/CommandLine.cpp
  main/Npy.cpp
  main/Print.cpp)

set(includes ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/include)
set(language_flags
  -nostdinc++ -fno-exceptions -fno-rtti -Wall -Wextra
  -Wno-missing-field-initializers -Werror=global-constructors)

# Compiles SOURCE... for TRIPLE into the one bitcode file OUTPUT. The clang is
# that of the LLVM which will read the bitcode.
function(firn_bitcode output triple)
  list(TRANSFORM includes PREPEND -I OUTPUT_VARIABLE include_flags)
  set(parts)
  foreach(source IN LISTS ARGN)
    set(part ${CMAKE_CURRENT_BINARY_DIR}/${triple}/${source}.bc)
    cmake_path(GET part PARENT_PATH folder)
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(OUTPUT ${part}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang++ --target=${triple} -std=c++20
              ${language_flags} ${include_flags} -O2 -fPIC -fvisibility=hidden
              -fno-vectorize -fno-unroll-loops -emit-llvm -MD -MF ${part}.d
              -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${part}
      DEPENDS ${source} DEPFILE ${part}.d)
    list(APPEND parts ${part})
  endforeach()
  add_custom_command(OUTPUT ${output}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${parts} -o ${output}
    DEPENDS ${parts})
endfunction()

# Builds the image for TRIPLE in a folder of that name.
function(firn_runtime_image triple)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${triple})
  firn_bitcode(${folder}/runtime.bc ${triple} ${model_sources})
  firn_bitcode(${folder}/main.bc ${triple} main/Main.cpp ${main_sources})
  add_custom_command(OUTPUT ${folder}/main.o
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang++ --target=${triple} -O2 -fPIC
            -fno-vectorize -fno-unroll-loops -c ${folder}/main.bc
            -o ${folder}/main.o
    DEPENDS ${folder}/main.bc)
  add_custom_target(FirnRuntime-${triple}
    DEPENDS ${folder}/runtime.bc ${folder}/main.o)
endfunction()

firn_runtime_image(${LLVM_HOST_TRIPLE})

# The same code as an ordinary library, which sanitizers can see into.
add_library(FirnRuntime STATIC EXCLUDE_FROM_ALL ${model_sources} ${main_sources})
target_include_directories(FirnRuntime PUBLIC ${includes})
target_compile_options(FirnRuntime PRIVATE ${language_flags})
