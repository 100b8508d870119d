#pragma once

#include <vector>

#include "stackshot/runtimes/runtime.hpp"

namespace stackshot::r {

inline constexpr int kNewestMinor = 6;

/// One copy of R 4 in a process.
struct Interpreter {
  std::shared_ptr<const LoadedModule> module;
  int minor = 0;
  AddressRange loaded;     // Where the process has the module.
  AddressRange main_loop;  // run_Rmainloop, as the module numbers it.
  Address collector = 0;   // R_gc_internal, likewise.
  // The addresses of R_GlobalContext, R_Srcref, R_GlobalEnv, R_BaseNamespace, R_PPStack and R_PPStackTop.
  Address context = 0;
  Address srcref = 0;
  Address global_environment = 0;
  Address base_namespace = 0;
  Address protect_stack = 0;
  Address protect_count = 0;
  Address operands_end = 0;              // That of R_BCNodeStackTop.
  std::vector<Address> saved_variables;  // Those that a new context may take its values from.
  bool with_arguments = false;
};

std::unique_ptr<Runtime> make_reader(AddressSpace& space, Interpreter interpreter);

}  // namespace stackshot::r
