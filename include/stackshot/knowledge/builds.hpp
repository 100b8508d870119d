#pragma once

// The compilers' options that make code slow, and the traces that each leaves.

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace stackshot {

inline constexpr std::string_view kUnoptimizedOption = "-O0";
inline constexpr std::string_view kCoverageOption = "--coverage";

/// A function that code calls only when it is built with some option.
struct CheckCall {
  std::string_view prefix;
  std::string_view option;
  std::string_view message = {};  // Where the function has other uses: what the file must also hold.
};

inline constexpr std::array<CheckCall, 6> kCheckCalls = {{
    {"__asan_report_", "-fsanitize=address"},
    {"__tsan_func_entry", "-fsanitize=thread"},
    {"__msan_warning", "-fsanitize=memory"},
    {"__ubsan_handle_", "-fsanitize=undefined"},
    {"_gfortran_runtime_error_at", "-fcheck=bounds", "above upper bound of"},
    {"mcount", "-pg"},
}};

/// They are linked into a file that counts how often its lines run.
inline constexpr std::array<std::string_view, 2> kCoverageFunctions = {"__gcov_init", "llvm_gcda_start_file"};

/// From DWARF's description of a compiler. Nothing where that does not list the options.
std::optional<std::string> slow_options_stated(std::string_view producer);

/// The option that brings in a library or a function of a checker's own, or nothing.
std::string_view option_of_checker(std::string_view module_name, std::string_view function);

/// With spaces between them.
std::string options_text(const std::set<std::string_view>& options);

}  // namespace stackshot
