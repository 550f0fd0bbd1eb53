add_subdirectory(tf)
add_subdirectory(firn)
add_subdirectory(plan)
