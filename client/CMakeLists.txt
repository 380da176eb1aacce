allocwatch_library(client common report server agent PRIVATE nlohmann_json::nlohmann_json)

add_executable(allocwatch main.cc)
allocwatch_warnings(allocwatch)
target_link_libraries(allocwatch PRIVATE client)
set_target_properties(allocwatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
