#include "stackshot/knowledge/pools.hpp"

#include <optional>

#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/openmp.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {
namespace {

Library script_library(const Recording& recording, const Function& function, std::string_view name) {
  static const Pattern plumbing(
      R"(^(threading|queue|selectors|runpy|importlib|contextlib|os|multiprocessing|<namespace:base>)$)");
  static const Pattern serving(R"(^(concurrent|joblib|<namespace:parallel>)$)");
  if (!function.file) return {.is_plumbing = true};
  // The rest of that package starts processes and moves data for other pools too.
  if (name.starts_with("multiprocessing.pool.")) return {"multiprocessing.pool", PoolKind::serving};
  const std::string& file = recording.files[*function.file].path;
  const std::optional<std::string> module = python_library_module(file);
  const std::string package = module ? module->substr(0, module->find('.')) : file;
  if (plumbing.matches(package) || (!module && !file.starts_with("<namespace:")))
    return {.is_plumbing = true};
  return {package, serving.matches(package) ? PoolKind::serving : PoolKind::unknown};
}

/// A library of headers, or one that is linked statically, is known by its namespace.
std::string namespace_of(std::string_view name) {
  const std::size_t end = name.find("::", name.starts_with("boost::") ? sizeof "boost::" : 0);
  return std::string(name.substr(0, end == std::string_view::npos ? 0 : end));
}

}  // namespace

Library library_of(const Recording& recording, const Function& function, std::string_view plain_name,
                   bool has_lines) {
  static const Pattern tbb_name(R"(^tbb::(detail::r1|internal::(custom_scheduler|rml|arena|market))\b)");
  static const Pattern tbb_module(R"(^libtbb[.-])");
  static const Pattern blas_name(R"(^(blas_thread_server|exec_blas\w*)$)");
  static const Pattern serving_module(R"(^lib(\w*openblas|fftw3[flq]?_threads))");
  static const Pattern interpreters_own(R"(/lib-dynload/|/R/(modules|library/parallel/libs)/)");
  static const Pattern standard(
      R"(^(std|__gnu_cxx|core|alloc)::|^__(gthread|pthread|libc|lll|new_sem)_|^pthread_|futex|^syscall$)");
  if (is_script(function.language)) return script_library(recording, function, plain_name);
  const Module& module = recording.modules[function.module];
  if (is_openmp_runtime(recording, function)) return {"OpenMP", PoolKind::scheduler};
  if (tbb_module.matches(module.name()) || tbb_name.matches(plain_name)) return {"TBB", PoolKind::scheduler};
  if (serving_module.matches(module.name())) return {std::string(module.name()), PoolKind::serving};
  if (blas_name.matches(plain_name)) return {"OpenBLAS", PoolKind::serving};
  if (is_runtime_module(module) || is_interpreter(module) || interpreters_own.matches(module.path) ||
      is_startup_function(plain_name) || standard.matches(plain_name))
    return {.is_plumbing = true};
  if (module.is_program) return {has_lines ? namespace_of(plain_name) : ""};
  return {module.path.starts_with('[') ? "" : std::string(module.name())};
}

bool is_forking_function(std::string_view plain_name) {
  static const Pattern forking(R"(\.popen_fork\.(Popen\.)?_launch$|\.forkserver\._serve_one$)"
                               R"(|^(parallel:::?)?(mclapply|mcparallel|pvec|newForkNode)$)");
  return forking.matches(plain_name);
}

bool is_forking_source(std::string_view line) {
  static const Pattern call(R"(^[^#"/]*\bfork\s*\(\s*\))");
  return call.matches(line);
}

bool is_worker_command(std::string_view plain_name) { return plain_name == "workLoop"; }

bool runs_packaged_task(std::string_view plain_name) {
  return plain_name.starts_with("std::__future_base::_Task_state") ||
         plain_name.starts_with("std::packaged_task::operator()");
}

bool awaits_future(std::string_view plain_name) {
  static const Pattern wait(R"(^std::(__future_base::_State_baseV2::wait|__basic_future::|future::get))"
                            R"(|^std::__atomic_futex_unsigned_base::_M_futex_wait)");
  return wait.matches(plain_name);
}

}  // namespace stackshot
