# Writes `{NUMBER, "name"},` for each system call in the kernel's headers.
function(stackshot_write_syscall_names output)
  execute_process(COMMAND ${CMAKE_C_COMPILER} ${old_headers_options} -E -dM -include sys/syscall.h -x c /dev/null
                  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  # The generic table names some numbers in two steps, for the sake of 32-bit systems.
  string(REGEX MATCHALL "__NR3264_[a-z0-9_]+ [0-9]+" shared "${macros}")
  foreach(row IN LISTS shared)
    string(REPLACE " " ";" row ${row})
    list(GET row 0 name)
    list(GET row 1 number)
    string(REPLACE " ${name}\n" " ${number}\n" macros "${macros}")
  endforeach()
  string(REGEX MATCHALL "define __NR_[a-z0-9_]+ [0-9]+" rows "${macros}")
  list(FILTER rows EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ")
  list(SORT rows)
  list(TRANSFORM rows REPLACE "define __NR_(.+) (.+)" "{\\2, \"\\1\"},\n")
  list(JOIN rows "" rows)
  file(CONFIGURE OUTPUT ${output} CONTENT "${rows}")
endfunction()
