#include "stackshot/knowledge/scripts.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

bool is_interpreter_file(std::string_view path) {
  static const Pattern name(
      R"(/((lib|platform-)?python[\d.]*[dt]*(-dbg)?|libpypy[\d.]*-c|libR|exec/R)(\.so[\d.]*)?$)");
  return name.matches(path);
}

std::optional<std::string> python_library_module(std::string_view path) {
  static const RE2 installed(
      R"(.*/(?:(?:site|dist)-packages(?:/[^/]+\.egg)?|lib(?:64)?/python3[.\d]*t?(?:\.zip)?)/(.+?)(?:\.py)?)");
  static const RE2 frozen("<frozen (.+)>");
  std::string inner;
  const bool is_frozen = RE2::FullMatch({path.data(), path.size()}, frozen, &inner);
  if (!is_frozen && !RE2::FullMatch({path.data(), path.size()}, installed, &inner)) return std::nullopt;

  // A package offers what its private modules define under its own name.
  std::string module;
  std::string_view last;
  for (const std::string_view part : split(inner, is_frozen ? '.' : '/')) {
    if (!module.empty() && (part.starts_with('_') || part == "core" || part == "lib" || part == last)) break;
    module += fmt::format("{}{}", module.empty() ? "" : ".", part);
    last = part;
  }
  return module;
}

bool is_cell_file(std::string_view path) {
  static const Pattern cell(R"(^<ipython-input-\d+-\w+>$|/ipykernel_\d+/\d+\.py$)");
  return cell.matches(path);
}

bool is_notebook_kernel_file(std::string_view path) {
  static const Pattern kernel(R"(-packages/(IPython/|ipykernel/|ipykernel_launcher\.py$))");
  return kernel.matches(path);
}

bool is_greenlet_module(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("_greenlet.") || name.starts_with("greenlet.");
}

std::string r_namespace_file(std::string_view package) { return fmt::format("<namespace:{}>", package); }

std::optional<std::string> r_package_of(std::string_view file) {
  constexpr std::string_view kStart = "<namespace:";
  if (!file.starts_with(kStart) || !file.ends_with('>')) return std::nullopt;
  return std::string(file.substr(kStart.size(), file.size() - kStart.size() - 1));
}

bool is_script_library(std::string_view path) {
  // What users type in has a name in angle brackets too.
  static const Pattern typed("^<(command|console|stdin|python-input|ipython-input|timed )");
  // An R package that keeps its source remembers where it was unpacked.
  static const Pattern unpacked(R"(/R\.INSTALL\w*/)");
  if (path.starts_with('<')) return !typed.matches(path);
  return unpacked.matches(path) || python_library_module(path);
}

}  // namespace stackshot
