# CMake cannot change a test's command once it is added, and some tests are only discovered after the
# build. So the commands are wrapped when ctest reads them, by a script that every folder includes first.

cmake_policy(PUSH)
cmake_policy(VERSION 3.19...3.25)

function(stackshot_profile_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "DIRECTORY;INCLUDE;EXCLUDE" "OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "stackshot_profile_tests takes DIRECTORY, INCLUDE, EXCLUDE and OPTIONS, "
                        "not: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_DIRECTORY)
    set(arg_DIRECTORY profile)
  endif()
  get_filename_component(folder "${arg_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
  get_property(executable GLOBAL PROPERTY _stackshot_executable)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WrapTests.cmake.in"
                 "${CMAKE_BINARY_DIR}/CMakeFiles/StackshotWrapTests.cmake" @ONLY)

  get_property(hooked GLOBAL PROPERTY _stackshot_hooked)
  if(NOT hooked)
    set_property(GLOBAL PROPERTY _stackshot_hooked TRUE)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _stackshot_hook_folder "${CMAKE_SOURCE_DIR}")
  endif()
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
