#pragma once

// The cells of IPython, which is also Jupyter's kernel. Their text is only in the process's memory.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/runtimes/python/objects.hpp"

namespace stackshot::python {

struct Cell {
  std::string name;  // As in a traceback: "Cell In[7]".
  std::string text;
};

/// A cell that starts with a magic such as %%time as it was typed, given the call that IPython makes of it.
/// Any other stays as it is.
std::string as_typed(const std::string& cell);

/// The cell whose code has this file name.
std::optional<Cell> find_cell(const Objects& objects, Modules& modules, Address interpreter,
                              const std::string& file);

/// The cells that start with %%time, the latest first.
std::vector<Cell> timed_cells(const Objects& objects, Modules& modules, Address interpreter);

}  // namespace stackshot::python
