#pragma once

// Facts on Python and R.

#include <optional>
#include <string>
#include <string_view>

namespace stackshot {

/// The name of the innermost script frame of a thread that waits for Python's global interpreter lock. It has
/// no file.
inline constexpr std::string_view kGilWait = "[waiting for the GIL]";
/// The name of a script frame that stands for frames which could not be read. It has no file.
inline constexpr std::string_view kUnknownFrames = "[unknown frames]";
/// The name of the script frame inside which a language's collector works. It has no file.
inline constexpr std::string_view kGarbageCollector = "<garbage collector>";

/// Python's name for a process's first thread.
inline constexpr std::string_view kPythonMainThread = "MainThread";

/// Whether a program or library has the name of one that is Python or R and nothing else.
bool is_interpreter_file(std::string_view path);

/// For a file of Python's standard library or of an installed package, the module that users import its
/// functions from: numpy.linalg for numpy/linalg/_linalg.py.
std::optional<std::string> python_library_module(std::string_view path);

/// Whether this is the file name that IPython or a Jupyter kernel makes up for a cell.
bool is_cell_file(std::string_view path);
/// Whether this is the name under which a recording has a cell, such as "Cell In[7]".
inline bool is_cell_name(std::string_view path) { return path.starts_with("Cell In["); }
/// Whether a file is part of IPython or of Jupyter's kernel.
bool is_notebook_kernel_file(std::string_view path);

bool is_greenlet_module(std::string_view path);

/// What stands for the file of an R package's function, which is installed without its source.
std::string r_namespace_file(std::string_view package);
/// The reverse of that.
std::optional<std::string> r_package_of(std::string_view file);

/// Whether a script's file belongs to the language or an installed package, or is text that a program made
/// for itself and that nobody can edit.
bool is_script_library(std::string_view path);

}  // namespace stackshot
