# CMake cannot change a test's command once it is added, and some tests are only discovered after the
# build. So the commands are wrapped when ctest reads them, by a script that every folder includes first.

cmake_policy(PUSH)
cmake_policy(VERSION 3.19...3.25)

function(stackshot_profile_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "DIRECTORY;INCLUDE;EXCLUDE;BASELINE;FAIL_IF_SLOWER" "OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "stackshot_profile_tests takes DIRECTORY, INCLUDE, EXCLUDE, BASELINE, "
                        "FAIL_IF_SLOWER and OPTIONS, not: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_DIRECTORY)
    set(arg_DIRECTORY profile)
  endif()
  get_filename_component(folder "${arg_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
  _stackshot_choose_guard()
  get_property(executable GLOBAL PROPERTY _stackshot_executable)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WrapTests.cmake.in"
                 "${CMAKE_BINARY_DIR}/CMakeFiles/StackshotWrapTests.cmake" @ONLY)

  get_property(hooked GLOBAL PROPERTY _stackshot_hooked)
  if(NOT hooked)
    set_property(GLOBAL PROPERTY _stackshot_hooked TRUE)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _stackshot_hook_folder "${CMAKE_SOURCE_DIR}")
  endif()
endfunction()

# Sets `baseline` and `limit` for stackshot_profile_tests, from its arguments or else from the cache.
function(_stackshot_choose_guard)
  foreach(name BASELINE FAIL_IF_SLOWER)
    if(NOT DEFINED arg_${name})
      set(arg_${name} "${STACKSHOT_${name}}")
    endif()
  endforeach()
  set(baseline "")
  if(NOT arg_BASELINE STREQUAL "")
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
    get_filename_component(real_baseline "${baseline}" REALPATH)
    get_filename_component(real_folder "${folder}" REALPATH)
    if(real_baseline STREQUAL real_folder)
      message(FATAL_ERROR "stackshot's BASELINE is where the new recordings go. Copy it to another folder.")
    endif()
  endif()
  if(NOT arg_FAIL_IF_SLOWER MATCHES "^([0-9]+([.][0-9]+)?%)?$")
    message(FATAL_ERROR "stackshot's FAIL_IF_SLOWER is a percentage such as 20%, not: ${arg_FAIL_IF_SLOWER}")
  elseif(baseline STREQUAL "" AND NOT arg_FAIL_IF_SLOWER STREQUAL "")
    message(FATAL_ERROR "stackshot's FAIL_IF_SLOWER needs BASELINE, a folder of earlier recordings.")
  endif()
  set(baseline "${baseline}" PARENT_SCOPE)
  set(limit "${arg_FAIL_IF_SLOWER}" PARENT_SCOPE)
endfunction()

function(_stackshot_hook_folder folder)
  get_property(scripts DIRECTORY "${folder}" PROPERTY TEST_INCLUDE_FILES)
  set_property(DIRECTORY "${folder}" PROPERTY TEST_INCLUDE_FILES
               "${CMAKE_BINARY_DIR}/CMakeFiles/StackshotWrapTests.cmake" ${scripts})
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _stackshot_hook_folder("${child}")
  endforeach()
endfunction()

cmake_policy(POP)
