# For a check that each file includes what it uses. Unlike a precompiled header, one of clang's modules shows a
# file only the headers that it includes, and is nearly as quick.
set(map "module standard [system] {\n")
foreach(header IN LISTS standard_headers ITEMS nlohmann/json.hpp catch2/catch.hpp)
  find_file(path_of_${header} ${header} PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} NO_DEFAULT_PATH)
  string(MAKE_C_IDENTIFIER ${header} name)
  if(path_of_${header})
    string(APPEND map "  module ${name} { header \"${path_of_${header}}\" export * }\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT standard.modulemap CONTENT "${map}}\n")
target_compile_options(stackshot_options INTERFACE -w -fmodules -fno-implicit-module-maps
  "SHELL:-Xclang -fmodules-local-submodule-visibility" -fmodule-map-file=${PROJECT_BINARY_DIR}/standard.modulemap
  -fmodules-cache-path=${PROJECT_BINARY_DIR}/modules)
