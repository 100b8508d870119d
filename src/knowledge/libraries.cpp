#include "stackshot/knowledge/libraries.hpp"

#include "stackshot/knowledge/stan.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {

bool is_runtime_module(const Module& module) {
  static const Pattern runtime(
      R"(^(lib(c|m|mvec|pthread|dl|rt|stdc\+\+|c\+\+(abi)?|gcc_s|gfortran|jemalloc|tcmalloc\w*)[.-]|ld-|\[vdso\]))");
  return runtime.matches(module.name());
}

bool is_template_library(std::string_view plain_name) {
  static const Pattern library(R"(^(std|__gnu_cxx|Eigen|boost|core|alloc|hashbrown)::|^_mm\d*_)");
  return library.matches(plain_name) || is_stan_library(plain_name);
}

bool is_fortran_source(std::string_view path) {
  static const Pattern suffix(R"((?i)\.(f|for|ftn|fpp|f\d\d)$)");
  return suffix.matches(path);
}

bool is_interpreter(const Module& module) {
  static const Pattern interpreter(R"(^((lib)?(python|pypy)[\d.]*([dmt]*|-c)(\.so.*)?|R|Rscript|libR\.so)$)");
  return interpreter.matches(module.name());
}

bool is_extension_module(const Module& module) {
  static const Pattern extension(
      R"(\.(cpython-[^/]*|abi3)\.so$|/libffi[^/]*$|/R/(.*/)?(modules|libs)/[^/]*$)");
  return extension.matches(module.path);
}

bool is_startup_function(std::string_view plain_name) {
  static const Pattern startup(
      R"(^_*(start|libc_start_\w+|(GI_+)?clone3?|start_thread|execute_native_thread_routine)$)"
      R"(|^std::(thread::|_*invoke|rt::|panic|sys)|^core::ops::function::)");
  return startup.matches(plain_name);
}

}  // namespace stackshot
