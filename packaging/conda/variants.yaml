c_compiler_version: ["13"]
cxx_compiler_version: ["13"]
# The glibc and the kernel headers of RHEL 7.
c_stdlib: [sysroot]
c_stdlib_version: ["2.17"]
