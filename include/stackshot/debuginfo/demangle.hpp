#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stackshot {

/// The source's name for a C++, Rust or Fortran symbol that is mangled. Nothing for any other.
std::optional<std::string> demangle(std::string_view symbol);

/// The same, or else the symbol as it is.
std::string readable(std::string_view symbol);

}  // namespace stackshot
