#include "stackshot/runtimes/r/scripts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::r {
namespace {

/// A tree takes some fifty times the room of its text.
constexpr std::size_t kMostParsedBytes = std::size_t{4} << 20;
constexpr std::size_t kMostNames = 2000;
constexpr std::size_t kLongestPath = 4096;

bool is_r_file(std::string_view path) {
  static const Pattern suffix(R"((?i)\.(r|rmd|qmd|rmarkdown|rnw)$)");
  return suffix.matches(path);
}

/// R's front end writes a space in an argument as ~+~, and the end of a line as ~n~.
std::string as_typed(std::string argument) {
  for (const auto& [code, letter] : {std::pair("~+~", " "), std::pair("~n~", "\n")}) {
    for (std::size_t at = 0; (at = argument.find(code, at)) != std::string::npos;)
      argument.replace(at, 3, letter);
  }
  return argument;
}

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::string with_plain_lines(std::string_view text) {
  return fmt::format("{}", fmt::join(split_lines(text), "\n"));
}

}  // namespace

std::vector<std::pair<std::string, std::uint32_t>> chunks_of(std::string_view path, std::string_view text) {
  static const Pattern document(R"((?i)\.(rmd|qmd|rmarkdown|rnw)$)");
  static const Pattern opening(R"(^\s*(```+\s*\{[rR][ ,}]|<<.*>>=))");
  static const Pattern closing(R"(^\s*(```+\s*$|@(\s|$)))");
  if (!document.matches(path)) return {{with_plain_lines(text), 1}};
  std::vector<std::pair<std::string, std::uint32_t>> chunks;
  bool is_inside = false;
  std::uint32_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (opening.matches(line)) {
      chunks.emplace_back("", number + 1);
      is_inside = true;
    } else if (is_inside && closing.matches(line)) {
      is_inside = false;
    } else if (is_inside) {
      chunks.back().first.append(line).push_back('\n');
    }
  }
  return chunks;
}

Scripts::Scripts(const ProcessView& process, const LoadedModule& interpreter)
    : process_(&process), interpreter_(&interpreter) {
  const std::vector<std::string> words = command_line(process);
  std::string path;
  for (std::size_t at = 1; at < words.size() && words[at] != "--args"; ++at) {
    if (words[at].starts_with("--file=")) path = as_typed(words[at].substr(words[at].find('=') + 1));
    if (words[at - 1] == "-f") path = as_typed(words[at]);
    if (words[at - 1] != "-e") continue;
    for (const Expression& expression : parse(as_typed(words[at]))) mention_strings(expression, "");
  }
  path = resolve_path(interpreter, process.working_folder(), path);
  if (read(path, true)) main_ = &scripts_.at(path);
}

void Scripts::keep(const std::string& path, const std::string& text) {
  if (!scripts_.contains(path) && scripts_.size() + kept_.size() < kMostNames) kept_.try_emplace(path, text);
}

void Scripts::mention(std::string_view name) {
  if (name.empty() || name.size() > kLongestPath || mentioned_.size() >= kMostNames) return;
  // Quarto gives knitr a copy of the document, and deletes it afterwards.
  constexpr std::string_view kCopy = ".rmarkdown";
  const auto [known, is_new] = mentioned_.insert(
      name.ends_with(kCopy) ? fmt::format("{}.qmd", name.substr(0, name.size() - kCopy.size()))
                            : std::string(name));
  if (is_new) untried_.insert(*known);
}

void Scripts::mention_strings(const Expression& expression, std::string_view folder) {
  static const Pattern folder_name(R"(^[\w./-]+$)");
  for (const Expression& part : expression.parts) mention_strings(part, folder);
  if (!is_r_file(expression.literal) && !folder_name.matches(expression.literal)) return;
  mention(expression.literal);
  if (!folder.empty() && !expression.literal.starts_with('/'))
    mention(fmt::format("{}/{}", folder, expression.literal));
}

void Scripts::add(const std::string& path, std::string text, bool is_named) {
  bytes_ += text.size();
  Script& script = scripts_[path] = {path, std::move(text), is_named};
  if (bytes_ > kMostParsedBytes) return;
  for (const auto& [code, first_line] : chunks_of(path, script.text)) {
    for (const Expression& expression : parse(code, first_line)) {
      script.syntax.add(expression);
      if (is_named) mention_strings(expression, folder_of(path));
    }
  }
  for (Id id = 0; id < script.syntax.size(); ++id) {
    if (script.syntax.is_outermost(id) || script.syntax[id].form == Syntax::Form::function)
      script.definitions.emplace(script.syntax[id].shape, id);
  }
}

bool Scripts::read(const std::string& path, bool is_named) {
  if (const auto known = scripts_.find(path); known != scripts_.end()) known->second.is_named |= is_named;
  if (bytes_ > kMostParsedBytes || scripts_.contains(path)) return false;
  auto text = read_script(*interpreter_, path);
  if (text) add(path, std::move(*text), is_named);
  return text.has_value();
}

bool Scripts::read_mentioned(bool folders) {
  const std::string here = process_->working_folder();
  if (std::exchange(tried_from_, here) != here) untried_ = mentioned_;
  bool has_read = false;
  for (const std::string& name : std::set(untried_)) {
    if (is_r_file(name) == folders) continue;
    untried_.erase(name);
    const std::string path = name.starts_with('/') ? name : fmt::format("{}/{}", here, name);
    if (folders) {
      for (const std::string& file : interpreter_->door.list(path, kMostNames)) {
        if (is_r_file(file))
          has_read |= read(resolve_path(*interpreter_, "", fmt::format("{}/{}", path, file)), false);
      }
      continue;
    }
    // knitr and source(chdir = TRUE) go into the file's folder.
    const std::string moved = fmt::format("{}/{}", here, base_name(name));
    has_read |= read(resolve_path(*interpreter_, "", interpreter_->door.exists(path) ? path : moved), true);
  }
  return has_read;
}

std::vector<Place> Scripts::places_of(std::uint64_t shape) {
  for (auto& [path, text] : std::exchange(kept_, {})) {
    if (!scripts_.contains(path)) add(path, std::move(text), true);
  }
  std::vector<Place> places;
  do {
    for (const auto& [path, script] : scripts_) {
      const auto [first, last] = script.definitions.equal_range(shape);
      for (auto one = first; one != last; ++one) places.push_back({&script, one->second});
    }
  } while (places.empty() && (read_mentioned(false) || read_mentioned(true)));
  // A folder may hold older copies of a script.
  const auto is_named = [](const Place& place) { return place.script->is_named; };
  if (std::ranges::any_of(places, is_named)) std::erase_if(places, std::not_fn(is_named));
  return places;
}

std::optional<std::pair<const Script*, std::uint32_t>> Scripts::holder_of(std::string_view text) {
  std::string wanted = with_plain_lines(text);
  wanted.erase(wanted.find_last_not_of('\n') + 1);
  if (wanted.empty()) return std::nullopt;
  std::optional<std::pair<const Script*, std::uint32_t>> holder;
  do {
    for (const auto& [path, script] : scripts_) {
      const std::string whole = script.is_named && path.starts_with('/') ? with_plain_lines(script.text) : "";
      const std::size_t at = whole.find(wanted);
      if (at == std::string::npos) continue;
      if (holder || whole.find(wanted, at + 1) != std::string::npos) return std::nullopt;
      holder.emplace(&script, std::ranges::count(std::string_view(whole).substr(0, at), '\n'));
    }
  } while (!holder && read_mentioned(false));
  return holder;
}

}  // namespace stackshot::r
