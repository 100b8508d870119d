#include "stackshot/debuginfo/demangle.hpp"

// Keeps libiberty from declaring a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace stackshot {
namespace {

/// The demangler's own limit refuses symbols past 1,024 characters, which templates often pass. It needs
/// about 100 bytes of stack for each character, so some limit there must be.
constexpr std::size_t kLongestSymbol = 16'000;

/// A module's procedure, where a mark stands between the two names.
std::optional<std::string> in_module(std::string_view names, std::string_view mark) {
  const std::size_t at = names.find(mark);
  if (at == 0 || at == std::string_view::npos || at + mark.size() == names.size()) return std::nullopt;
  return std::string(names.substr(0, at)) + "::" + std::string(names.substr(at + mark.size()));
}

/// Names in lower case, each after a capital that says what it is: a module, a submodule, a host or the
/// procedure. From flang's "Bijective Internal Name Uniquing".
std::optional<std::string> from_flang(std::string_view parts) {
  const std::string_view suffix = parts.substr(std::min(parts.size(), parts.find('.')));
  parts.remove_suffix(suffix.size());
  std::string name;
  while (!parts.empty() && std::string_view("MSFP").find(parts[0]) != std::string_view::npos) {
    const std::string_view part = parts.substr(1, parts.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1) - 1);
    if (parts[0] == 'P') {
      if (part.empty() || part.size() + 1 < parts.size()) break;
      return name.append(part).append(suffix);
    }
    // The main program is a host with no name.
    if (!part.empty()) name.append(part).append("::");
    parts.remove_prefix(1 + part.size());
  }
  return std::nullopt;
}

}  // namespace

std::string readable(std::string_view symbol) { return demangle(symbol).value_or(std::string(symbol)); }

std::optional<std::string> demangle(std::string_view symbol) {
  if (symbol.starts_with("__")) return in_module(symbol.substr(2), "_MOD_");  // gfortran
  if (symbol.starts_with("_Q")) return from_flang(symbol.substr(2));
  if (symbol.ends_with('_') && !symbol.starts_with('_'))
    return in_module(symbol.substr(0, symbol.size() - 1), "_mp_");  // Intel Fortran
  if ((!symbol.starts_with("_Z") && !symbol.starts_with("_R")) || symbol.size() > kLongestSymbol)
    return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> name(
      ::cplus_demangle(std::string(symbol).c_str(),
                       DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT),
      std::free);
  return name ? std::optional<std::string>(name.get()) : std::nullopt;
}

}  // namespace stackshot
