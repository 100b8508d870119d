#include "stackshot/knowledge/openmp.hpp"

#include "stackshot/support/pattern.hpp"

namespace stackshot {

bool is_openmp_runtime(const Recording& recording, const Function& function) {
  static const Pattern runtime_module(R"(^lib(gomp|omp|iomp5)\b)");
  static const Pattern runtime_name(R"(^(GOMP_|gomp_|__kmp))");
  return runtime_module.matches(recording.modules[function.module].name()) ||
         runtime_name.matches(function.name);
}

OpenMpRole openmp_role(const Recording& recording, const Function& function) {
  static const Pattern system_module(R"(^(lib(c|pthread)[.-]|\[vdso\]))");
  static const Pattern system_name(R"(^_*(clone3?|start_thread|syscall)$)");
  static const Pattern fork(R"(^(GOMP_parallel(_loop\w*|_sections|_reductions|_end)?|__kmpc_fork_call)$)");
  static const Pattern barrier(
      R"(barrier|^GOMP_(loop|sections)_end$|^gomp_team_end$|^__kmpc_((end_)?reduce|copyprivate))");
  const std::string_view module = recording.modules[function.module].name();
  if (!is_openmp_runtime(recording, function)) {
    return system_module.matches(module) || system_name.matches(function.name) ? OpenMpRole::system
                                                                               : OpenMpRole::program;
  }
  if (function.name.empty()) return OpenMpRole::runtime_unnamed;
  if (fork.matches(function.name)) return OpenMpRole::fork;
  return barrier.matches(function.name) ? OpenMpRole::barrier : OpenMpRole::runtime_named;
}

}  // namespace stackshot
