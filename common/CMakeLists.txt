allocwatch_library(common proto)
target_compile_definitions(common PRIVATE ALLOCWATCH_VERSION="${PROJECT_VERSION}")
