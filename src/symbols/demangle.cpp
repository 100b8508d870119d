#include "stackshot/symbols/demangle.hpp"

// Keeps libiberty from declaring a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace stackshot {
namespace {

/// The demangler's own limit refuses symbols past 1,024 characters, which templates often pass. It needs
/// about 100 bytes of stack for each character, so some limit there must be.
constexpr std::size_t kLongestSymbol = 16'000;

}  // namespace

std::optional<std::string> demangle(std::string_view symbol) {
  constexpr std::string_view kInModule = "_MOD_";
  if (const std::size_t at = symbol.find(kInModule);
      symbol.starts_with("__") && at != std::string_view::npos && at > 2) {
    return std::string(symbol.substr(2, at - 2)) + "::" + std::string(symbol.substr(at + kInModule.size()));
  }
  if ((!symbol.starts_with("_Z") && !symbol.starts_with("_R")) || symbol.size() > kLongestSymbol)
    return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> name(
      ::cplus_demangle(std::string(symbol).c_str(),
                       DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT),
      std::free);
  return name ? std::optional<std::string>(name.get()) : std::nullopt;
}

}  // namespace stackshot
