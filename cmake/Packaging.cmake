# `cmake --install`, and CPack's tarball, .deb and .rpm. All hold the same tree, which works from
# any prefix; share/allocwatch/setup adds what belongs outside it.

set(ALLOCWATCH_BUNDLE_FROM "" CACHE PATH
  "A conda environment: install the shared libraries taken from it beside the executable")

install(TARGETS allocwatch RUNTIME DESTINATION bin)
if(ALLOCWATCH_BUNDLE_FROM)
  install(CODE "
    set(executable \"$<TARGET_FILE:allocwatch>\")
    set(environment \"${ALLOCWATCH_BUNDLE_FROM}\")
    set(strip \"${CMAKE_STRIP}\")")
  install(SCRIPT cmake/Bundle.cmake)
endif()

# Installs what `allocwatch manual FORM` prints as `path`.
function(install_manual form path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(file "${PROJECT_BINARY_DIR}/manual-${form}")
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:allocwatch>\" manual ${form}
    OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${file}" DESTINATION "${folder}" RENAME "${name}")
endfunction()
install_manual(man share/man/man1/allocwatch.1)
install_manual(bash share/bash-completion/completions/allocwatch)
# Debian's zsh looks in the first under /usr, and every other in the second.
install_manual(zsh share/zsh/vendor-completions/_allocwatch)
install_manual(zsh share/zsh/site-functions/_allocwatch)

install(DIRECTORY proto/allocwatch DESTINATION share/allocwatch/proto)
install(DIRECTORY deploy/slurm deploy/prometheus examples DESTINATION share/allocwatch
  USE_SOURCE_PERMISSIONS PATTERN "*_test.yml" EXCLUDE)
install(FILES deploy/systemd/agent.conf deploy/systemd/server.conf DESTINATION share/allocwatch)
install(PROGRAMS deploy/packages/setup DESTINATION share/allocwatch)
install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN "*.service")
install(FILES deploy/systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME allocwatch.conf)
install(DIRECTORY docs/ DESTINATION share/doc/allocwatch)
install(FILES LICENSE DESTINATION share/doc/allocwatch)

set(CPACK_GENERATOR TGZ DEB RPM)
set(CPACK_PACKAGE_CONTACT "The allocwatch authors")
set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
set(CPACK_PACKAGE_DESCRIPTION
  "Times GPU memory allocation on each host of a lab, and tells which hosts\n"
  "differ, when that changed, and what changed with it.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_PACKAGE_FILE_NAME "allocwatch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(scripts "${PROJECT_SOURCE_DIR}/deploy/packages")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${scripts}/postinst" "${scripts}/prerm" "${scripts}/postrm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_REQUIRES_POST /usr/sbin/useradd)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE "${scripts}/postinst")
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE "${scripts}/prerm")
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
  /usr/lib/systemd /usr/lib/systemd/system /usr/lib/tmpfiles.d /usr/share/bash-completion
  /usr/share/bash-completion/completions /usr/share/man /usr/share/man/man1 /usr/share/zsh
  /usr/share/zsh/site-functions)

if(ALLOCWATCH_BUNDLE_FROM)
  # Left to themselves, the tools would offer the bundled libraries to other packages.
  set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
  set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${ALLOCWATCH_OLDEST_GLIBC}")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6 (>= ${ALLOCWATCH_OLDEST_GLIBC})")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
