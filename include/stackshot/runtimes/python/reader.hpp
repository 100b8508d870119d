#pragma once

#include <vector>

#include "stackshot/runtimes/python/layout.hpp"
#include "stackshot/runtimes/runtime.hpp"

namespace stackshot::python {

/// One copy of CPython in a process.
struct Interpreter {
  std::shared_ptr<const LoadedModule> module;
  Address bias = 0;
  Layout layout{};
  Address runtime = 0;    // _PyRuntime.
  Address code_type = 0;  // PyCode_Type.
  AddressRange loaded;    // Where the process has the module.
  /// As the module numbers them: _PyEval_EvalFrameDefault, and in order all of the interpreter's code.
  AddressRange evaluator;
  std::vector<AddressRange> code;
  Address collect = 0;  // PyGC_Collect, likewise.
};

std::unique_ptr<Runtime> make_reader(AddressSpace& space, Interpreter interpreter, bool with_arguments);

}  // namespace stackshot::python
