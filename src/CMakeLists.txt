# One static library for each folder. USES names the modules that it builds on, and WRAPS the outside
# libraries that no other module may see.
function(stackshot_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;WRAPS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/arch/${other_processor}/[^/]*$")
  add_library(stackshot_${name} STATIC ${sources})
  stackshot_compile_by_folder(stackshot_${name})
  target_precompile_headers(stackshot_${name} REUSE_FROM product_headers)
  list(TRANSFORM arg_USES PREPEND stackshot_)
  target_link_libraries(stackshot_${name} PUBLIC stackshot_options ${arg_USES} PRIVATE ${arg_WRAPS})
endfunction()

stackshot_module(support WRAPS ZLIB::ZLIB PkgConfig::zstd PkgConfig::re2 PkgConfig::utf8proc)
target_compile_definitions(stackshot_support PRIVATE ZLIB_CONST)

stackshot_module(recording USES support WRAPS nlohmann_json::nlohmann_json simdjson::simdjson)

stackshot_module(knowledge USES recording WRAPS PkgConfig::re2)

stackshot_module(arch USES support WRAPS decoder)
include(${PROJECT_SOURCE_DIR}/cmake/SyscallNames.cmake)
stackshot_write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/syscall_names.inc)
target_include_directories(stackshot_arch PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

stackshot_module(process USES arch WRAPS PkgConfig::zstd PkgConfig::lz4 PkgConfig::lzma ZLIB::ZLIB)
target_compile_definitions(stackshot_process PRIVATE ZLIB_CONST)
stackshot_module(capture USES process)
stackshot_module(modules USES process WRAPS PkgConfig::elf PkgConfig::lzma PkgConfig::zstd ZLIB::ZLIB
  debuginfod_header ${CMAKE_DL_LIBS})
stackshot_module(unwind USES capture modules recording WRAPS unwinder)
stackshot_module(runtimes USES unwind knowledge)
stackshot_module(debuginfo USES modules recording WRAPS PkgConfig::dw PkgConfig::elf demangler)
stackshot_module(values USES debuginfo runtimes WRAPS PkgConfig::dw PkgConfig::elf)
stackshot_module(stan USES debuginfo runtimes)
stackshot_module(symbols USES values stan)
stackshot_module(sampler USES symbols)
stackshot_module(session USES sampler)

stackshot_module(analysis USES knowledge WRAPS PkgConfig::re2 Boost::headers)
stackshot_module(views USES analysis WRAPS nlohmann_json::nlohmann_json protozero)
include(${PROJECT_SOURCE_DIR}/cmake/Assets.cmake)
stackshot_embed_assets(stackshot_views report/*.html report/*.css report/*.js flamegraph/*.svg flamegraph/*.js
  scale/* diff/*)

stackshot_module(cli
  USES session views
  WRAPS Boost::program_options)
target_compile_definitions(stackshot_cli PRIVATE STACKSHOT_VERSION="${PROJECT_VERSION}")

add_executable(stackshot main.cpp)
target_link_libraries(stackshot PRIVATE stackshot_cli)
set_target_properties(stackshot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS stackshot)

add_executable(demo EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/share/demo.cpp)
target_compile_options(demo PRIVATE -O2 -g -Wall -Wextra -Wconversion)
set_target_properties(demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
