allocwatch_test(probe_test probe standin)
add_dependencies(probe_test probe_child)
