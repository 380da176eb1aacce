# Each folder is one benchmark, with its own CMakeLists.txt. They are built on request:
#   cmake --build build --target benchmarks
add_custom_target(benchmarks)

# Makes the current folder the executable bench/`name`, linking the libraries that follow.
function(allocwatch_benchmark name)
  add_executable(${name} EXCLUDE_FROM_ALL main.cc)
  allocwatch_sources(${name} "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
  add_dependencies(benchmarks ${name})
endfunction()

allocwatch_subdirectories()
