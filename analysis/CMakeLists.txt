allocwatch_library(analysis model)

# The reference figures are compiled in, so that the executable needs no other file.
set(reference_file "${CMAKE_CURRENT_SOURCE_DIR}/explain/reference_figures.txtpb")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${reference_file}")
file(READ "${reference_file}" reference_text)
file(CONFIGURE OUTPUT reference_figures.cc @ONLY CONTENT [[
namespace allocwatch {
const char* ShippedReferenceText() { return R"txtpb(@reference_text@)txtpb"; }
}
]])
target_sources(analysis PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/reference_figures.cc")

# Its loops over cells are most of a large question's time, and vectorise.
target_compile_options(analysis PRIVATE -fno-math-errno "$<$<CONFIG:Release>:-O3>")
