# The runtime is not linked into the compiler but carried by it, as one image
# for each target triple: runtime.bc, from which a model takes the functions
# that it uses; libraries.a and bridge.o, the third-party code that those may
# call; and main.o, the rest of an executable.

include(FileFormats.cmake)

set(model_sources
  ${format_sources}
  checkpoint/Restore.cpp
  checkpoint/Save.cpp
  checkpoint/SavedTables.cpp
  core/Abi.cpp
  core/BufferPool.cpp
  core/Call.cpp
  core/Growing.cpp
  core/Instance.cpp
  core/Model.cpp
  core/OwnedObjects.cpp
  core/RedZones.cpp
  core/Strips.cpp
  core/ThreadPool.cpp
  core/Variables.cpp
  core/Variants.cpp
  core/WeightsFile.cpp
  core/Workspace.cpp
  cuda/Abi.cpp
  cuda/Checkpoints.cpp
  cuda/DeviceHeap.cpp
  cuda/GraphCache.cpp
  cuda/LaunchList.cpp
  cuda/Library.cpp
  cuda/Products.cpp
  cuda/Program.cpp
  cuda/Queue.cpp
  cuda/Run.cpp
  cuda/Session.cpp
  example/Decode.cpp
  example/Scan.cpp
  example/Tensors.cpp
  images/Bmp.cpp
  images/Encoders.cpp
  images/Gif.cpp
  images/Image.cpp
  images/Jpeg.cpp
  images/Png.cpp
  data/Batches.cpp
  data/Boxes.cpp
  data/Buffered.cpp
  data/CsvFiles.cpp
  data/Dataset.cpp
  data/Distinct.cpp
  data/Elements.cpp
  data/Files.cpp
  data/Function.cpp
  data/Groups.cpp
  data/Inflate.cpp
  data/Iterators.cpp
  data/Mapping.cpp
  data/MatchingFiles.cpp
  data/Memory.cpp
  data/Records.cpp
  data/Sequences.cpp
  data/Shuffle.cpp
  data/Sources.cpp
  linalg/Decompositions.cpp
  linalg/Eigenvalues.cpp
  linalg/Householder.cpp
  mpi/Calls.cpp
  mpi/Collectives.cpp
  mpi/Library.cpp
  mpi/Share.cpp
  mpi/Team.cpp
  order/Positions.cpp
  order/Rows.cpp
  order/Suppression.cpp
  order/TopK.cpp
  order/Unique.cpp
  print/Print.cpp
  print/Summary.cpp
  random/Crops.cpp
  random/Distributions.cpp
  random/Random.cpp
  special/Functions.cpp
  spectra/Fourier.cpp
  tables/CrossHashes.cpp
  tables/Export.cpp
  tables/Reads.cpp
  tables/Table.cpp
  tables/Vocabulary.cpp
  tables/Writes.cpp
  text/Arena.cpp
  text/Base64.cpp
  text/Boundary.cpp
  text/Cases.cpp
  text/Compaction.cpp
  text/Conversions.cpp
  text/Csv.cpp
  text/Encodings.cpp
  text/Hashes.cpp
  text/Joins.cpp
  text/Numbers.cpp
  text/RawBytes.cpp
  text/Regexes.cpp
  text/Strings.cpp
  text/Substrings.cpp
  text/Text.cpp
  text/Wav.cpp
  text/WholeFiles.cpp
  training/Accumulators.cpp
  training/Alignments.cpp
  training/BeamSearch.cpp
  training/Candidates.cpp)

set(main_sources
  main/CommandLine.cpp
  main/Npy.cpp
  main/Print.cpp
  main/Program.cpp
  main/Saves.cpp)

set(includes ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/include)
set(language_flags
  -fno-exceptions -fno-rtti -Wall -Wextra -Wno-missing-field-initializers
  -Werror=global-constructors)
# No other source may even see the C++ library.
set(sources_with_cxx_headers text/Numbers.cpp)

include(Libraries.cmake)

# Another architecture sees the same bytes in a `char`, and the same headers of
# libraries, one of which Debian keeps with this machine's own.
set(portable_flags
  -fsigned-char -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE})

# Compiles SOURCE... for TRIPLE into the one bitcode file OUTPUT. The clang is
# that of the LLVM which will read the bitcode.
function(firn_bitcode output triple)
  list(TRANSFORM includes PREPEND -I OUTPUT_VARIABLE include_flags)
  set(parts)
  foreach(source IN LISTS ARGN)
    set(part ${CMAKE_CURRENT_BINARY_DIR}/${triple}/${source}.bc)
    cmake_path(GET part PARENT_PATH folder)
    file(MAKE_DIRECTORY ${folder})
    set(flags ${language_flags} ${portable_flags} ${include_flags})
    if(NOT source IN_LIST sources_with_cxx_headers)
      list(APPEND flags -nostdinc++)
    endif()
    add_custom_command(OUTPUT ${part}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang++ --target=${triple} -std=c++20
              ${flags} -O2 -fPIC -fvisibility=hidden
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
  firn_regex_bridge(${folder} ${triple})
  set(files runtime.bc bridge.o main.o)
  if(triple STREQUAL LLVM_HOST_TRIPLE)
    firn_libraries(${folder})
    list(APPEND files libraries.a)
  endif()
  list(TRANSFORM files PREPEND ${folder}/)
  add_custom_target(FirnRuntime-${triple} DEPENDS ${files})
  set_property(GLOBAL APPEND PROPERTY firn_image_files ${files})
endfunction()

firn_runtime_image(${LLVM_HOST_TRIPLE})

# An image for another architecture needs only headers. Its third-party code
# comes from a sysroot when a model is compiled.
option(FIRN_WITH_AARCH64
  "Build the runtime for aarch64-linux-gnu, if its headers are installed" ON)
file(GLOB arm_headers CONFIGURE_DEPENDS /usr/aarch64-linux-gnu/include/c++/*)
if(FIRN_WITH_AARCH64 AND arm_headers AND NOT LLVM_HOST_TRIPLE MATCHES ^aarch64)
  firn_runtime_image(aarch64-linux-gnu)
endif()

# The same code as an ordinary library, which sanitizers can see into, and with
# which the compiler fills tables.
add_library(FirnRuntime STATIC EXCLUDE_FROM_ALL ${model_sources} ${main_sources})
target_include_directories(FirnRuntime PUBLIC ${includes})
target_compile_options(FirnRuntime PRIVATE ${language_flags})
target_link_libraries(FirnRuntime PUBLIC FirnRegexBridge ${c_archives})

# The file formats that the compiler and its tools share with models.
add_library(FirnFileFormats STATIC ${format_sources} main/Npy.cpp)
target_include_directories(FirnFileFormats PUBLIC ${includes})
target_compile_options(FirnFileFormats PRIVATE ${language_flags})
