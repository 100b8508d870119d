#pragma once

// What is known of languages' own libraries.

#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// The C, C++ and Fortran runtimes, whose insides are of no use to a caller.
bool is_runtime_module(const Module& module);
/// Libraries that are compiled into the program, such as the standard containers, Eigen and Stan.
bool is_template_library(std::string_view plain_name);
bool is_fortran_source(std::string_view path);
/// An interpreter's program or library.
bool is_interpreter(const Module& module);
/// Native code that an interpreter loads, which mostly passes calls on.
bool is_extension_module(const Module& module);
inline bool is_script(Language language) { return language == Language::python || language == Language::r; }
/// What starts a program or a thread.
bool is_startup_function(std::string_view plain_name);

}  // namespace stackshot
