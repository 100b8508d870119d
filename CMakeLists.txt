cmake_minimum_required(VERSION 3.22)
project(stackshot VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Profiler that pauses a program a few times and ranks the call sites on its stacks")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(BUILD_TESTING "Build the tests" ON)
option(STACKSHOT_BY_FOLDER "Compile each folder as one unit" ON)
option(STACKSHOT_WERROR "Treat compiler warnings as errors" OFF)
option(STACKSHOT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(STACKSHOT_FUZZ "Link the fuzzers with libFuzzer; needs clang" OFF)

# src/arch has a folder for each.
set(other_processor x86_64 aarch64)
if(NOT CMAKE_SYSTEM_PROCESSOR IN_LIST other_processor)
  message(FATAL_ERROR "stackshot runs on x86_64 and aarch64, and this is ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
list(REMOVE_ITEM other_processor ${CMAKE_SYSTEM_PROCESSOR})

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

add_library(stackshot_options INTERFACE)
target_include_directories(stackshot_options INTERFACE include)
target_compile_options(stackshot_options INTERFACE
  -Wall -Wextra -Wconversion -Wno-missing-field-initializers $<$<BOOL:${STACKSHOT_WERROR}>:-Werror>)
include(cmake/OldHeaders.cmake)
target_compile_options(stackshot_options INTERFACE ${old_headers_options})
if(STACKSHOT_SANITIZE)
  target_compile_options(stackshot_options INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(stackshot_options INTERFACE -fsanitize=address,undefined)
endif()

add_subdirectory(src)
include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
