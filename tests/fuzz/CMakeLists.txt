# docs/import-export.md says how to build and run these.
option(ALLOCWATCH_FUZZ "Build the libFuzzer targets, which need clang" OFF)
if(NOT ALLOCWATCH_FUZZ)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "ALLOCWATCH_FUZZ needs clang: configure with -DCMAKE_CXX_COMPILER=clang++")
endif()

# The parsers are compiled again with instrumentation, and the rest of the project is left alone.
file(GLOB parsers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/client/import/*.cc")
foreach(source IN ITEMS
    client/export/message_json client/export/run_writer report/csv report/json common/conditions
    common/dates common/decimal common/facts common/files common/gpu_name common/host_list
    common/ids common/log common/series common/sizes common/status common/text common/times
    common/version)
  list(APPEND parsers "${PROJECT_SOURCE_DIR}/${source}.cc")
endforeach()
add_library(fuzzed_parsers STATIC ${parsers})
target_include_directories(fuzzed_parsers PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzzed_parsers PUBLIC proto nlohmann_json::nlohmann_json)
target_compile_options(fuzzed_parsers PUBLIC
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)

add_custom_target(fuzzers)
foreach(name IN ITEMS fuzz_results fuzz_values)
  add_executable(${name} ${name}.cc)
  allocwatch_warnings(${name})
  target_link_libraries(${name} PRIVATE fuzzed_parsers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_dependencies(fuzzers ${name})
endforeach()
