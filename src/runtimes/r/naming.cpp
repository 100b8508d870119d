#include "stackshot/runtimes/r/naming.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::r {
namespace {

constexpr Address kMostLines = 100'000;
constexpr std::size_t kMostNamed = 50'000;

/// The path after --file= or -f. R's front end writes each space in an argument as ~+~.
std::string script_in(const std::vector<std::string>& command_line) {
  std::string path;
  for (std::size_t at = 1; at < command_line.size() && command_line[at] != "--args"; ++at) {
    if (command_line[at].starts_with("--file="))
      path = command_line[at].substr(command_line[at].find('=') + 1);
    if (command_line[at - 1] == "-f") path = command_line[at];
  }
  for (std::size_t at = 0; (at = path.find("~+~", at)) != std::string::npos;) path.replace(at, 3, " ");
  return path;
}

std::string text_of(Heap& heap, const Object& lines) {
  std::string text;
  for (Address index = 0; lines.type == Type::strings && index < std::min(lines.length(), kMostLines);
       ++index) {
    text += heap.string(lines, index);
    text += '\n';
  }
  return text;
}

/// How many lines of a file come before a part, where the file has that part once.
std::optional<std::uint32_t> lines_before(std::string_view part, std::string_view file) {
  const auto plain = [](std::string_view text) {
    return fmt::format("{}", fmt::join(split_lines(text), "\n"));
  };
  const std::string whole = plain(file);
  std::string wanted = plain(part);
  wanted.erase(wanted.find_last_not_of('\n') + 1);
  const std::size_t at = whole.find(wanted);
  if (wanted.empty() || at == std::string::npos || whole.find(wanted, at + 1) != std::string::npos)
    return std::nullopt;
  return static_cast<std::uint32_t>(std::ranges::count(std::string_view(whole).substr(0, at), '\n'));
}

/// The index of the line that assigns a function to this name, where only one does.
std::optional<std::size_t> definition_of(std::string_view name, const std::vector<std::string_view>& lines) {
  static const Pattern assigns_function(R"(^\s*(<<?-|=)\s*(function|\\)\s*\()");
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = trim(lines[index]);
    if (!line.starts_with(name) || !assigns_function.matches(line.substr(name.size()))) continue;
    if (found) return std::nullopt;
    found = index;
  }
  return found;
}

/// Whether a definition has a body in braces that closes on the same line.
bool is_whole(std::string_view line) {
  const std::string_view code = trim(line.substr(0, line.find('#')));
  const auto count = [&](char letter) { return std::ranges::count(code, letter); };
  return code.ends_with('}') && count('{') == count('}') && count('(') == count(')');
}

}  // namespace

Naming::Naming(AddressSpace& space, const LoadedModule& interpreter, ScriptFunctions& functions)
    : space_(&space), interpreter_(&interpreter), functions_(&functions) {
  const ProcessView& process = space.process();
  const std::string path =
      resolve_path(interpreter, process.working_folder(), script_in(command_line(process)));
  if (auto text = read_script(interpreter, path)) {
    script_ = path;
    script_text_ = std::move(*text);
  }
}

std::uint32_t Naming::number(Callee callee) {
  const auto [known, is_new] = numbers_.try_emplace(callee, last_number_ + 1);
  if (is_new) named_[++last_number_].callee = std::move(callee);
  return known->second;
}

std::uint32_t Naming::number_source(Heap& heap, Address srcfile) {
  const Object environment = heap.at(srcfile);
  Source source{std::string(heap.string(heap.variable(environment, "wd"))),
                std::string(heap.string(heap.variable(environment, "filename")))};
  if (source.name.starts_with('<')) source.name.clear();
  const Object lines = heap.variable(environment, "lines");
  // A file's text is long, and is read only when R has parsed the file anew.
  const std::string version =
      source.name.empty() ? text_of(heap, lines) : fmt::format("{} {}", lines.address, lines.length());
  const auto [known, is_new] =
      source_numbers_.try_emplace({source.folder, source.name, version}, last_number_ + 1);
  if (is_new) {
    source.text = text_of(heap, lines);
    sources_[++last_number_] = std::move(source);
  }
  return known->second;
}

void Naming::name_from_source(Named& named) {
  const Source& source = sources_[named.callee.source];
  std::string path;
  std::string_view text = source.text;
  if (!source.name.empty()) {
    path = resolve_path(*interpreter_, source.folder, source.name);
  } else if (const auto before = lines_before(source.text, script_text_)) {
    // Rscript reads its file as if it were typed, one expression at a time.
    path = script_;
    text = script_text_;
    named.lines_before = *before;
  } else {
    path = name_for_text(named.callee.package.empty() ? "console" : "text", source.text);
  }
  if (!text.empty()) space_->remarks().sources[path] = text;
  const std::uint32_t line = named.callee.line;
  named.function = functions_->get(named.callee.name, path, line == 0 ? 0 : line + named.lines_before);
}

void Naming::name_from_script(Named& named) {
  const Callee& callee = named.callee;
  const std::vector<std::string_view> lines = split_lines(script_text_);
  const auto index = callee.is_global ? definition_of(callee.name, lines) : std::nullopt;
  const auto line = static_cast<std::uint32_t>(index ? *index + 1 : 0);
  if (index && is_whole(lines[*index])) named.only_line = line;
  named.function = functions_->get(callee.name, index || callee.name == kTopLevel ? script_ : "", line);
  lacks_references_ |= callee.name != kTopLevel;
}

ScriptFrame Naming::frame_of(std::uint32_t callee, std::uint32_t line) {
  const auto found = named_.find(callee);
  if (found == named_.end()) return {functions_->get(kUnknownFrames)};
  Named& named = found->second;
  if (!named.function && named.callee.source != 0) name_from_source(named);
  if (!named.function && named.callee.package.empty()) name_from_script(named);
  if (!named.function)
    named.function = functions_->get(named.callee.name, r_namespace_file(named.callee.package));
  return {named.function, line == 0 ? named.only_line : line + named.lines_before};
}

void Naming::advise(const std::vector<ScriptFrame>& frames) {
  const bool is_bare_script =
      !script_.empty() && frames.size() == 1 && frames[0].line == 0 && sources_.empty();
  if (!std::exchange(lacks_references_, false) && !is_bare_script) return;
  space_->remarks().notes.insert(
      "R kept no source references for your code, so it is shown by function. For its lines, run it with "
      "Rscript -e 'source(\"SCRIPT.R\", keep.source = TRUE)'.");
}

void Naming::forget_if_large() {
  if (named_.size() + sources_.size() <= kMostNamed) return;
  numbers_.clear();
  named_.clear();
  source_numbers_.clear();
  sources_.clear();
}

}  // namespace stackshot::r
