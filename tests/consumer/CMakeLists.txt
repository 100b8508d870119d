# A project that uses the installed package, with every kind of test that a launcher could upset.
cmake_minimum_required(VERSION 3.19)
project(consumer LANGUAGES C)
enable_testing()

add_executable(job job.c)
target_compile_options(job PRIVATE -O2 -g)

add_test(NAME Solve COMMAND job spin)
add_test(OldSignature job spin)
add_test(NAME ThroughShell COMMAND sh -c "\"$0\" spin && true" $<TARGET_FILE:job>)
add_test(NAME Fails COMMAND job exit 3)
add_test(NAME Skips COMMAND job exit 77)
add_test(NAME ExpectedFailure COMMAND job exit 134)
add_test(NAME CrashIsNoExpectedFailure COMMAND job abort)
add_test(NAME MissingProgram COMMAND ${CMAKE_CURRENT_BINARY_DIR}/absent)
add_test(NAME MissingOnPath COMMAND stackshot-absent-program)
add_test(NAME ExactOutput COMMAND job echo "two words" "" "a;b" "\${HOME}" "]]" -- -q)
add_test(NAME OwnEnvironment COMMAND job getenv PATH)
add_test(NAME index COMMAND job spin)
set_tests_properties(Skips PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(ExpectedFailure CrashIsNoExpectedFailure MissingProgram MissingOnPath
                     PROPERTIES WILL_FAIL TRUE)
set_tests_properties(ExactOutput PROPERTIES
                     PASS_REGULAR_EXPRESSION "^<two words><><a.b><.{HOME}><]]><--><-q>\n$")
set_tests_properties(OwnEnvironment PROPERTIES
                     ENVIRONMENT PATH=/nowhere PASS_REGULAR_EXPRESSION "^/nowhere\n$")

# As gtest_discover_tests and catch_discover_tests declare theirs.
file(GENERATE OUTPUT discovered.cmake CONTENT "add_test([[Suite/Case 50%]] [[$<TARGET_FILE:job>]] spin)\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/discovered.cmake)

add_subdirectory(more)

find_package(stackshot 0.1 REQUIRED)
if(CHOOSE_TESTS)
  stackshot_profile_tests(DIRECTORY "chosen 100%" INCLUDE "^(Solve|Nested)$" EXCLUDE Nested
                          OPTIONS --rate 200 --samples 7)
endif()
if(GUARD_SPEED)
  add_test(NAME Nap COMMAND job nap)
  set_tests_properties(Nap PROPERTIES PASS_REGULAR_EXPRESSION rested)
  stackshot_profile_tests(INCLUDE Nap BASELINE "earlier runs" FAIL_IF_SLOWER 100%)
endif()
