add_executable(benchmark main.cpp measure.cpp pause.cpp cost.cpp growth.cpp)
target_link_libraries(benchmark PRIVATE test_harness)
add_dependencies(benchmark stackshot test_targets)
