allocwatch_library(probe common)
# The timed loops are optimised in every build, so that figures never depend on the build type.
target_compile_options(probe PRIVATE -O2)
