add_subdirectory(firn)
add_subdirectory(firn-opt)
add_subdirectory(firn-translate)
