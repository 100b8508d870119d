#include "stackshot/runtimes/r/naming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/knowledge/scripts.hpp"

namespace stackshot::r {
namespace {

constexpr Address kMostLines = 100'000;
constexpr std::size_t kMostNamed = 50'000;

std::string text_of(Heap& heap, const Object& lines) {
  std::string text;
  for (Address index = 0; lines.type == Type::strings && index < std::min(lines.length(), kMostLines);
       ++index) {
    text += heap.string(lines, index);
    text += '\n';
  }
  return text;
}

}  // namespace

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
  std::optional<std::string> screened;
  if (!source.name.empty()) {
    path = resolve_path(*interpreter_, source.folder, source.name);
  } else if (const auto holder = scripts_->holder_of(source.text)) {
    // Rscript reads its file as if it were typed, one expression at a time, and knitr a chunk at a time.
    path = holder->first->path;
    text = holder->first->text;
    named.lines_before = holder->second;
  } else {
    screened = screened_code(text);
    path = name_for_text(named.callee.package.empty() ? "console" : "text", *screened);
  }
  if (!text.empty()) {
    scripts_->keep(path, std::string(text));
    remarks_->sources[path] = screened.value_or(std::string(text));
  }
  const std::uint32_t line = named.callee.line;
  named.function = functions_->get(named.callee.name, path, line == 0 ? 0 : line + named.lines_before);
}

ScriptFrame Naming::frame_of(std::uint32_t callee, std::uint32_t line) {
  Named& named = named_[callee];
  if (named.callee.name.empty()) return {functions_->get(kUnknownFrames)};
  if (!named.function && named.callee.source != 0) name_from_source(named);
  if (!named.function)
    named.function = functions_->get(named.callee.name, r_namespace_file(named.callee.package));
  return {named.function, line == 0 ? 0 : line + named.lines_before};
}

void Naming::forget_if_large() {
  if (named_.size() + sources_.size() <= kMostNamed) return;
  numbers_.clear();
  named_.clear();
  source_numbers_.clear();
  sources_.clear();
}

}  // namespace stackshot::r
