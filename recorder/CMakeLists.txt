# The library that `allocwatch record` loads into a user's program. In every kind of build it is
# optimised, carries no sanitizer, and needs only libc.
add_library(recorder_library MODULE)
allocwatch_sources(recorder_library "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(recorder_library PRIVATE
  -O2 -fno-sanitize=all -fno-exceptions -fno-rtti -fvisibility=hidden -ftls-model=initial-exec
  -fno-plt)
target_link_options(recorder_library PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc
  LINKER:--as-needed,--no-undefined,--strip-all,--exclude-libs=ALL,-Bsymbolic,-z,now)
target_link_libraries(recorder_library PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(recorder_library PROPERTIES SKIP_BUILD_RPATH ON)

# What the client links: that library's bytes.
add_custom_command(OUTPUT image.cc
  COMMAND "${CMAKE_COMMAND}" "-Dinput=$<TARGET_FILE:recorder_library>" -Doutput=image.cc
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS recorder_library embed.cmake)
add_library(recorder STATIC "${CMAKE_CURRENT_BINARY_DIR}/image.cc")
target_include_directories(recorder PUBLIC "${PROJECT_SOURCE_DIR}")
