add_test(NAME Nested COMMAND job spin)
add_test(NAME "Suite Case/50%" COMMAND job spin)
