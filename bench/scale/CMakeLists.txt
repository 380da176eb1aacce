# It starts real processes with the tests' helpers.
if(ALLOCWATCH_TESTS)
  allocwatch_benchmark(scale_bench standin test_support storage)
  add_dependencies(scale_bench allocwatch)
endif()
