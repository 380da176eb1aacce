# It starts real processes with the tests' helpers.
if(ALLOCWATCH_TESTS)
  allocwatch_benchmark(scale standin test_support storage)
  add_dependencies(scale allocwatch)
endif()
