file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(benchmark ${sources})
target_link_libraries(benchmark PRIVATE test_harness)
add_dependencies(benchmark stackshot test_targets)
