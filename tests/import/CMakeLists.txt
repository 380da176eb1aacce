allocwatch_test(import_test client rapidcheck nlohmann_json::nlohmann_json)
add_dependencies(import_test allocwatch)
