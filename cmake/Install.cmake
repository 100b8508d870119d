# What is installed beside the program, and the Debian package of it all.

include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${generated})

file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.cpp)
add_executable(write_manual ${manual_sources})
stackshot_compile_by_folder(write_manual)
target_link_libraries(write_manual PRIVATE stackshot_cli)
target_compile_definitions(write_manual PRIVATE STACKSHOT_VERSION="${PROJECT_VERSION}")

function(stackshot_generate kind template name)
  # A cross build's emulator takes an absolute path to start in its sysroot.
  add_custom_command(OUTPUT ${generated}/${name}
    COMMAND write_manual ${kind} ${PROJECT_SOURCE_DIR}/share/${template} ${name} WORKING_DIRECTORY ${generated}
    DEPENDS write_manual share/${template} VERBATIM)
endfunction()
stackshot_generate(man man/stackshot.1.in stackshot.1)
stackshot_generate(bash completions/stackshot.bash.in stackshot.bash)
stackshot_generate(zsh completions/stackshot.zsh.in _stackshot)
add_custom_target(manual ALL
  DEPENDS ${generated}/stackshot.1 ${generated}/stackshot.bash ${generated}/_stackshot)

install(FILES ${generated}/stackshot.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/stackshot.bash RENAME stackshot
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${generated}/_stackshot DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/stackshot)
configure_package_config_file(share/cmake/stackshotConfig.cmake.in ${generated}/stackshotConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${generated}/stackshotConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${generated}/stackshotConfig.cmake ${generated}/stackshotConfigVersion.cmake
              share/cmake/ProfileTests.cmake share/cmake/WrapTests.cmake.in
        DESTINATION ${package_folder})
install(PROGRAMS share/cmake/profile-test.sh DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the stackshot authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "stackshot reads the whole stacks of a running, unmodified program and ranks\n"
  "each source line by the share of stacks that it is on. It handles C, C++ and\n"
  "Fortran, threads, MPI and OpenMP, and writes HTML reports, call graphs, flame\n"
  "graphs and the formats of other profilers.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianLayout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, cmake")
include(CPack)
