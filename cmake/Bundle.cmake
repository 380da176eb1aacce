# Runs at install time. Copies the shared libraries that `executable` takes from the conda
# `environment` into lib/allocwatch, with their licences, and points the installed executable there.

set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
set(notices "${prefix}/share/doc/allocwatch/third-party")
file(REMOVE_RECURSE "${notices}")
file(MAKE_DIRECTORY "${prefix}/lib/allocwatch")

# RPATH, unlike RUNPATH, beats LD_LIBRARY_PATH, where clusters keep other copies of these libraries.
function(set_rpath file rpath)
  execute_process(COMMAND "${environment}/bin/patchelf" --force-rpath --set-rpath "${rpath}"
    "${prefix}/${file}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()
set_rpath(bin/allocwatch "$ORIGIN/../lib/allocwatch")

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${executable}" RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|resolv|rt)\\.so")
list(TRANSFORM libraries REPLACE ".*/" "")

file(GLOB records "${environment}/conda-meta/*.json")
foreach(record IN LISTS records)
  file(READ "${record}" json)
  foreach(key name version license extracted_package_dir)
    string(JSON ${key} GET "${json}" ${key})
  endforeach()
  string(REGEX MATCH "^(cli11|libboost-headers|nlohmann_json|opencl-headers)$" used "${name}")
  foreach(library IN LISTS libraries)
    # The environment's own copy has this machine's path written into it, and OpenSSL would read
    # its settings and CAs from there on every host.
    set(pristine "${extracted_package_dir}/lib/${library}")
    if(EXISTS "${pristine}")
      set(used ON)
      execute_process(COMMAND "${strip}" --strip-unneeded -o "${prefix}/lib/allocwatch/${library}"
        "${pristine}" COMMAND_ERROR_IS_FATAL ANY)
      set_rpath("lib/allocwatch/${library}" "$ORIGIN")
    endif()
  endforeach()
  if(used)
    file(APPEND "${notices}/INDEX" "${name} ${version}: ${license}\n")
    file(GLOB texts "${extracted_package_dir}/info/licenses/*")
    file(COPY ${texts} DESTINATION "${notices}/${name}" NO_SOURCE_PERMISSIONS)
  endif()
endforeach()
