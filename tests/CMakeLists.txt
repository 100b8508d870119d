find_package(Catch2 REQUIRED)
include(Catch)

# The programs to profile are the same under the sanitizers, so that build can take the ordinary one's.
if(STACKSHOT_TARGETS_FROM)
  file(CREATE_LINK ${STACKSHOT_TARGETS_FROM} ${CMAKE_CURRENT_BINARY_DIR}/targets SYMBOLIC)
  add_custom_target(test_targets)
else()
  add_subdirectory(targets)
endif()

set(skipped 77)  # The exit status of a test that cannot run here.

# Optimizing the tests takes longer than running them.
stackshot_precompile(test_headers OPTIONS -O0 USES nlohmann_json::nlohmann_json Catch2::Catch2
  HEADERS <nlohmann/json.hpp> harness/catch.hpp)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(test_harness STATIC ${harness_sources})
stackshot_compile_by_folder(test_harness)
target_compile_options(test_harness PRIVATE -O0)
target_precompile_headers(test_harness REUSE_FROM test_headers)
target_include_directories(test_harness PUBLIC .)
target_link_libraries(test_harness PUBLIC stackshot_cli nlohmann_json::nlohmann_json)
set_source_files_properties(harness/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

# Neither has a test of its own to run under the sanitizers.
if(STACKSHOT_FUZZ OR NOT STACKSHOT_SANITIZE)
  add_subdirectory(benchmark)
  add_subdirectory(fuzz)
endif()

add_library(test_main OBJECT main.cpp)
target_compile_options(test_main PRIVATE -O0)
target_link_libraries(test_main PUBLIC stackshot_options Catch2::Catch2)

# The browsers' tests are of the page's scripts, which no sanitizer sees.
if(NOT STACKSHOT_SANITIZE)
  set(browsers chromium firefox)
endif()

function(stackshot_discover kind spec)
  catch_discover_tests(${kind}_tests TEST_PREFIX "${kind}." TEST_SPEC "${spec}~[.]"
    PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE ${skipped} ${ARGN})
endfunction()

foreach(kind unit e2e)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${kind}/*.cpp)
  add_executable(${kind}_tests ${sources})
  stackshot_compile_by_folder(${kind}_tests)
  target_compile_options(${kind}_tests PRIVATE -O0)
  target_precompile_headers(${kind}_tests REUSE_FROM test_headers)
  target_link_libraries(${kind}_tests PRIVATE test_harness test_main)
  stackshot_discover(${kind} ~[paced])
endforeach()
# A test that is [paced] judges shares or times, which a sampler that is twenty times as slow distorts.
# One that is [alone] too needs every processor, or compares the lengths of runs.
if(NOT STACKSHOT_SANITIZE)
  stackshot_discover(e2e [paced]~[alone] LABELS paced)
  stackshot_discover(e2e [paced][alone] LABELS paced RUN_SERIAL TRUE)
endif()
add_dependencies(e2e_tests stackshot manual test_targets)

foreach(browser IN LISTS browsers)
  add_test(NAME browser.${browser} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run ${PROJECT_BINARY_DIR} ${browser})
  set_tests_properties(browser.${browser} PROPERTIES TIMEOUT 900)
  if(NOT "$ENV{CI}" STREQUAL "true")
    set_tests_properties(browser.${browser} PROPERTIES SKIP_RETURN_CODE ${skipped})
  endif()
endforeach()

# The guide compares the lengths of runs, which another test beside it would distort.
if(NOT STACKSHOT_SANITIZE)
  add_test(NAME guide COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guide/run $<TARGET_FILE:stackshot>)
  set_tests_properties(guide PROPERTIES TIMEOUT 600 RUN_SERIAL TRUE LABELS paced)
endif()

# The tests build this with mpicxx. The entry only tells clang-tidy where mpi.h is.
pkg_check_modules(mpi QUIET IMPORTED_TARGET mpi-cxx)
if(mpi_FOUND)
  add_library(mpi_target_for_lint OBJECT EXCLUDE_FROM_ALL targets/parallel/broadcast.cpp)
  target_link_libraries(mpi_target_for_lint PRIVATE PkgConfig::mpi)
endif()

# The stock walk of a stopped thread is an oracle for ours.
find_library(UNWIND_PTRACE_LIBRARY unwind-ptrace REQUIRED)
target_link_libraries(e2e_tests PRIVATE ${UNWIND_PTRACE_LIBRARY} unwinder)
