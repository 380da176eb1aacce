allocwatch_test(query_test server nlohmann_json::nlohmann_json)
add_dependencies(query_test allocwatch)
