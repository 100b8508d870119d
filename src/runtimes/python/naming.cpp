#include "stackshot/runtimes/python/naming.hpp"

#include <fmt/format.h>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::python {
namespace {

/// A qualified name without the functions that it is local to.
std::string_view short_name(std::string_view name) {
  constexpr std::string_view kLocals = "<locals>.";
  const std::size_t locals = name.rfind(kLocals);
  return locals == std::string_view::npos ? name : name.substr(locals + kLocals.size());
}

/// Whether the code's first line in this text is one that could begin it.
bool may_define(std::string_view text, const Code& code) {
  const std::vector<std::string_view> lines = split_lines(text);
  if (code.first_line == 0 || code.first_line > lines.size()) return code.name == "<module>";
  const std::string_view line = trim(lines[code.first_line - 1]);
  std::string_view name = std::string_view(code.name).substr(code.name.rfind('.') + 1);
  if (name == "<lambda>") name = "lambda";
  return name.starts_with('<') || name == "__annotate__" || line.starts_with('@') ||
         line.find(name) != std::string_view::npos;
}

}  // namespace

std::optional<std::string> program_in(const std::vector<std::string>& command_line) {
  static const Pattern ends_in_c("^-[bBdEiIOPqRsSuvx]*c");
  for (std::size_t at = 1; at < command_line.size() && command_line[at].starts_with('-'); ++at) {
    const std::string& word = command_line[at];
    if (word == "-W" || word == "-X") ++at;
    if (!ends_in_c.matches(word)) continue;
    const std::string attached = word.substr(word.find('c') + 1);
    return attached.empty() && at + 1 < command_line.size() ? command_line[at + 1] : attached;
  }
  return std::nullopt;
}

Naming::Naming(AddressSpace& space, const LoadedModule& interpreter, ScriptFunctions& functions)
    : space_(&space),
      interpreter_(&interpreter),
      functions_(&functions),
      program_(program_in(command_line(space.process()))) {
  // That is how multiprocessing starts its workers.
  static const Pattern made_by_library(R"(from multiprocessing\.\w+ import \w*main)");
  if (program_ && made_by_library.matches(*program_)) program_.reset();
}

std::shared_ptr<const ScriptFunction> Naming::function_of(const Code& code, bool is_outermost) {
  const std::string file = file_of(code, is_outermost);
  const std::string_view name = short_name(code.name);
  const auto module = python_library_module(file);
  return functions_->get(module ? fmt::format("{}.{}", *module, name) : std::string(name), file,
                         code.first_line);
}

std::string Naming::file_of(const Code& code, bool is_outermost) {
  // Whatever exec() and eval() are given has this name too.
  if (code.file == "<string>" && program_ &&
      (code.name == "<module>" ? is_outermost : may_define(*program_, code))) {
    std::string name = name_for_text("command", *program_);
    space_->remarks().sources.try_emplace(name, *program_);
    return name;
  }
  if (code.file.empty() || code.file.starts_with('<')) return code.file;
  std::string path = resolve_path(*interpreter_, space_->process().working_folder(), code.file);
  if (path.ends_with(".py") && !is_script_library(path)) keep_text(path, code);
  return path;
}

void Naming::keep_text(const std::string& path, const Code& code) {
  const auto [entry, is_new] = texts_.try_emplace(path);
  std::optional<std::string>& text = entry->second;
  if (is_new) text = read_script(*interpreter_, path);
  if (!text) return;
  Remarks& remarks = space_->remarks();
  if (is_new) remarks.sources[path] = *text;
  if (may_define(*text, code)) return;
  text.reset();
  remarks.sources[path].clear();
  remarks.notes.insert(fmt::format(
      "{} has changed since Python read it, so its text is left out. Line numbers are those of the old text.",
      path));
}

}  // namespace stackshot::python
