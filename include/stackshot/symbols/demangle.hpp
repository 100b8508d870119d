#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stackshot {

/// The source's name for a C++, Rust or Fortran module symbol. Nothing for any other.
std::optional<std::string> demangle(std::string_view symbol);

}  // namespace stackshot
