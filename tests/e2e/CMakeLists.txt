# Whole, so that the test of access finds the descriptor of every service.
allocwatch_test(e2e_test storage report "$<LINK_LIBRARY:WHOLE_ARCHIVE,proto>")
set_property(TARGET e2e_test PROPERTY LINK_LIBRARY_OVERRIDE_proto WHOLE_ARCHIVE)
add_dependencies(e2e_test allocwatch)
