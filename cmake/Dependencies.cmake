find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)

pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# For the libraries that have no CMake package or pkg-config file that suits us.
function(stackshot_find_plain_library name header)
  add_library(${name} INTERFACE)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  target_include_directories(${name} SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
  if(ARGN)
    find_library(${name}_LIBRARY ${ARGN} REQUIRED)
    target_link_libraries(${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

# libunwind's remote half alone: its pkg-config file adds the local half, which would take over C++ exceptions.
stackshot_find_plain_library(unwinder libunwind-ptrace.h unwind-${CMAKE_SYSTEM_PROCESSOR})
# Loaded only for --debuginfod, since it brings in libcurl and some thirty more libraries.
stackshot_find_plain_library(debuginfod_header elfutils/debuginfod.h)
stackshot_find_plain_library(decoder Zydis/Zydis.h Zydis)
stackshot_find_plain_library(demangler libiberty/demangle.h iberty)
stackshot_find_plain_library(protozero protozero/pbf_writer.hpp)
