# Writes `{NUMBER, "name"},` for each system call in the kernel's headers.
function(stackshot_write_syscall_names output)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null
                  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "define __NR_[a-z0-9_]+ [0-9]+" rows "${macros}")
  list(SORT rows)
  list(TRANSFORM rows REPLACE "define __NR_(.+) (.+)" "{\\2, \"\\1\"},\n")
  list(JOIN rows "" rows)
  file(CONFIGURE OUTPUT ${output} CONTENT "${rows}")
endfunction()
