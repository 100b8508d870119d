find_package(Catch2 REQUIRED)
include(Catch)

add_subdirectory(targets)

set(skipped 77)  # The exit status of a test that cannot run here.

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(test_harness STATIC ${harness_sources})
stackshot_compile_by_folder(test_harness)
target_include_directories(test_harness PUBLIC .)
target_link_libraries(test_harness PUBLIC stackshot_cli nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(harness/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

add_subdirectory(benchmark)
add_subdirectory(fuzz)

add_library(test_main OBJECT main.cpp)
target_compile_options(test_main PRIVATE -O0)
target_link_libraries(test_main PUBLIC stackshot_options Catch2::Catch2)

# A test that is [paced] judges shares or times, which a sampler that is twenty times as slow distorts.
# The browsers' tests are of the page's scripts, which no sanitizer sees.
if(STACKSHOT_SANITIZE)
  set(chosen TEST_SPEC "~[paced]~[.]")
else()
  set(browsers chromium firefox)
endif()

foreach(kind unit e2e)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${kind}/*.cpp)
  add_executable(${kind}_tests ${sources})
  stackshot_compile_by_folder(${kind}_tests)
  target_compile_options(${kind}_tests PRIVATE -O0)  # Optimizing them takes longer than running them.
  target_link_libraries(${kind}_tests PRIVATE test_harness test_main)
  catch_discover_tests(${kind}_tests TEST_PREFIX "${kind}." ${chosen}
    PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE ${skipped})
endforeach()
add_dependencies(e2e_tests stackshot test_targets)
add_dependencies(e2e_tests manual)

foreach(browser IN LISTS browsers)
  add_test(NAME browser.${browser} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run ${PROJECT_BINARY_DIR} ${browser})
  set_tests_properties(browser.${browser} PROPERTIES TIMEOUT 900)
  if(NOT "$ENV{CI}" STREQUAL "true")
    set_tests_properties(browser.${browser} PROPERTIES SKIP_RETURN_CODE ${skipped})
  endif()
endforeach()

# The tests build this with mpicxx. The entry only tells clang-tidy where mpi.h is.
pkg_check_modules(mpi QUIET IMPORTED_TARGET mpi-cxx)
if(mpi_FOUND)
  add_library(mpi_target_for_lint OBJECT EXCLUDE_FROM_ALL targets/parallel/broadcast.cpp)
  target_link_libraries(mpi_target_for_lint PRIVATE PkgConfig::mpi)
endif()

# The stock walk of a stopped thread is an oracle for ours.
find_library(UNWIND_PTRACE_LIBRARY unwind-ptrace REQUIRED)
target_link_libraries(e2e_tests PRIVATE ${UNWIND_PTRACE_LIBRARY} unwinder)
