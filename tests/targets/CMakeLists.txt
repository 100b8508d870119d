# Programs for the tests to profile: each .cpp file here is one, built as users build theirs.
# Those in the folders below are compiled by the tests, with the flags under test.
add_custom_target(test_targets)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(target_${name} ${source})
  set_target_properties(target_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(target_${name} PRIVATE -O2 -g -Wall -Wextra)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    target_compile_options(target_${name} PRIVATE -mbranch-protection=standard)  # As newer systems do.
  endif()
  target_link_libraries(target_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(test_targets target_${name})
endforeach()
