add_subdirectory(firn)
add_subdirectory(firn-translate)
