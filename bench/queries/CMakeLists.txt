allocwatch_benchmark(queries_bench simulated_store)
add_dependencies(queries_bench allocwatch)
target_compile_definitions(queries_bench PRIVATE ALLOCWATCH_EXECUTABLE="$<TARGET_FILE:allocwatch>")
