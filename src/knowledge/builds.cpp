#include "stackshot/knowledge/builds.hpp"

#include <fmt/ranges.h>

#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

std::optional<std::string> slow_options_stated(std::string_view producer) {
  // The options of a link that compiles say little about those that its sources had.
  static const Pattern lists_options(R"(^GNU (C|Fortran|Ada|D|Objective).* -)");
  static const Pattern slows(
      R"(^-f(sanitize=|check=.*(all|bounds|pointer|do)|instrument-functions$|profile-generate))");
  if (!lists_options.matches(producer)) return std::nullopt;
  std::set<std::string_view> options;
  bool is_optimized = false;
  for (const std::string_view word : split(producer, ' ')) {
    if (word.starts_with("-O")) is_optimized = word != kUnoptimizedOption;
    if (word == "-fprofile-arcs") options.insert(kCoverageOption);
    if (word == "-p") options.insert("-pg");
    if (word == "-fbounds-check") options.insert("-fcheck=bounds");  // As gfortran restates it.
    if (slows.matches(word)) options.insert(word);
  }
  if (!is_optimized) options.insert(kUnoptimizedOption);
  return options_text(options);
}

std::string_view option_of_checker(std::string_view module_name, std::string_view function) {
  struct Checker {
    std::string_view library;
    Pattern functions;
    std::string_view option;
  };
  static const std::array<Checker, 6> checkers = {{
      {"libasan.", {"^__asan"}, "-fsanitize=address"},
      {"libtsan.", {"^__tsan"}, "-fsanitize=thread"},
      {"libclang_rt.msan", {"^__msan"}, "-fsanitize=memory"},
      {"libubsan.", {"^__ubsan"}, "-fsanitize=undefined"},
      {"", {"^_*mcount(_internal)?$"}, "-pg"},
      {"", {"^(__gnu_debug|std::__debug)::"}, "-D_GLIBCXX_DEBUG"},
  }};
  for (const Checker& checker : checkers) {
    if ((!checker.library.empty() && module_name.starts_with(checker.library)) ||
        checker.functions.matches(function))
      return checker.option;
  }
  return {};
}

std::string options_text(const std::set<std::string_view>& options) {
  return fmt::format("{}", fmt::join(options, " "));
}

}  // namespace stackshot
