# It starts real processes with the tests' helpers.
if(ALLOCWATCH_TESTS)
  allocwatch_benchmark(pages_bench test_support)
  add_dependencies(pages_bench allocwatch)
endif()
