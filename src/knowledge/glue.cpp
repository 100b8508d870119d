#include "stackshot/knowledge/glue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {
namespace {

/// Rcpp names a package's wrappers _PACKAGE_FUNCTION, and keeps them in one file.
bool is_rcpp_export(const Recording& recording, const Function& function, std::string_view name) {
  if (function.file) return base_name(recording.files[*function.file].path) == "RcppExports.cpp";
  const Module& module = recording.modules[function.module];
  if (!name.starts_with('_') || module.path.find("/libs/") == std::string::npos) return false;
  std::string package(module.name().substr(0, module.name().rfind('.')));
  std::ranges::replace(package, '.', '_');
  return name.starts_with(fmt::format("_{}_", package));
}

}  // namespace

// What converts arguments is not among these, since a copy at every call is a cost to be told of.
bool is_binding_glue(const Recording& recording, const Frame& frame, std::string_view plain_name) {
  static const Pattern helper(R"(^__[pP]yx_)");
  static const Pattern wrapper(
      R"(^pybind11::(cpp_function|detail::argument_loader)::|^pybind11::detail::initimpl::|^pybind11_meta_call$)"
      R"(|^(f2py_rout_|f2pywrap|fortran_call$|cb_\w+__user__routines$))"
      R"(|^sourceCpp_\d+_|^Rcpp::(\w*Cpp(Function|Method)\w*|class_)::|^(InternalFunction_|CppMethod__|Module__)invoke)");
  const Function& function = recording.functions[frame.function];
  if (function.language != Language::native) return false;
  if (helper.matches(plain_name)) return true;
  // Without lines, a wrapper may be all that shows of a function that was inlined into it.
  if (function.symbol.find("__pyx_pw_") != std::string::npos) return frame.file.has_value();
  return (frame.file || frame.is_call) &&
         (wrapper.matches(plain_name) || is_rcpp_export(recording, function, plain_name));
}

}  // namespace stackshot
