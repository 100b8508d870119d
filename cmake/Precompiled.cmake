# Half of a unit's time goes to headers that are not ours, so those are compiled once. `./dev lint` finds the
# missing includes that this would hide.
set(standard_headers
  algorithm array atomic bit chrono cmath compare cstddef cstdint cstdlib cstring filesystem functional iterator
  limits list map memory mutex numeric optional random set span sstream string string_view thread tuple
  unordered_map unordered_set utility variant vector fmt/format.h fmt/ranges.h)

# A target for others to name in target_precompile_headers(REUSE_FROM). They need the same options as it has.
function(stackshot_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;OPTIONS;USES")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE stackshot_options ${arg_USES})
  target_compile_options(${name} PRIVATE ${arg_OPTIONS})
  list(TRANSFORM standard_headers REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${name} PRIVATE ${headers} ${arg_HEADERS})
endfunction()
