# One static library for each folder. USES names the modules that it builds on, and WRAPS the outside
# libraries that no other module may see.
function(stackshot_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;WRAPS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(stackshot_${name} STATIC ${sources})
  list(TRANSFORM arg_USES PREPEND stackshot_)
  target_link_libraries(stackshot_${name} PUBLIC stackshot_options fmt::fmt ${arg_USES} PRIVATE ${arg_WRAPS})
endfunction()

stackshot_module(support WRAPS ZLIB::ZLIB)

stackshot_module(recording USES support WRAPS nlohmann_json::nlohmann_json)

stackshot_module(analysis USES recording WRAPS PkgConfig::re2)
stackshot_module(views USES analysis WRAPS nlohmann_json::nlohmann_json)

stackshot_module(cli
  USES recording views
  WRAPS Boost::program_options)
target_compile_definitions(stackshot_cli PRIVATE STACKSHOT_VERSION="${PROJECT_VERSION}")

add_executable(stackshot main.cpp)
target_link_libraries(stackshot PRIVATE stackshot_cli)
set_target_properties(stackshot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS stackshot)
