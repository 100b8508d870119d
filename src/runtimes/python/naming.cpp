#include "stackshot/runtimes/python/naming.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/runtimes/python/notebook.hpp"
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

/// The lines of a cell that %%time does not count: its own, and the blank ones after it.
std::uint32_t lines_before_body(std::string_view cell) {
  const std::vector<std::string_view> lines = split_lines(cell);
  const auto body =
      std::find_if(lines.begin() + 1, lines.end(), [](std::string_view line) { return !trim(line).empty(); });
  return static_cast<std::uint32_t>(body - lines.begin());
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

Naming::Naming(AddressSpace& space, const LoadedModule& interpreter, const Objects& objects, Modules& modules,
               ScriptFunctions& functions)
    : space_(&space),
      interpreter_(&interpreter),
      objects_(&objects),
      modules_(&modules),
      functions_(&functions),
      program_(program_in(command_line(space.process()))),
      folders_{folder_at_start(space.process()), space.process().working_folder()} {
  // That is how multiprocessing starts its workers.
  static const Pattern made_by_library(R"(from multiprocessing\.\w+ import \w*main)");
  if (program_ && made_by_library.matches(*program_)) program_.reset();
}

void Naming::name(CodeTable::Entry& entry, const Context& context) {
  const std::string file = file_of(entry, context);
  const std::string_view name = short_name(entry.code.name);
  const auto module = python_library_module(file);
  entry.function = functions_->get(module ? fmt::format("{}.{}", *module, name) : std::string(name), file,
                                   entry.code.first_line + entry.lines_before);
}

std::string Naming::file_of(CodeTable::Entry& entry, const Context& context) {
  const Code& code = entry.code;
  // Whatever exec() and eval() are given has this name too.
  if (code.file == "<string>" && program_ &&
      (code.name == "<module>" ? context.is_outermost : may_define(*program_, code))) {
    const std::string shown = screened_code(*program_);
    std::string name = name_for_text("command", shown);
    space_->remarks().sources.try_emplace(name, shown);
    return name;
  }
  if (const auto cell = find_cell(*objects_, *modules_, context.interpreter, code.file))
    return keep_source(space_->remarks(), cell->name, cell->text);
  if (code.file == "<timed exec>" || code.file == "<timed eval>") return file_of_timed(entry, context);
  if (code.file.starts_with("<frozen ")) return file_of_frozen(code.file, context.interpreter);
  if (code.file.empty() || code.file.starts_with('<')) return code.file;
  std::string path = code.file.starts_with('/') ? interpreter_->door.without_dots(code.file) : resolve(entry);
  if (path.ends_with(".py") && !is_script_library(path)) keep_text(path, code);
  return path;
}

// Python has some of its library built in, and still ships the source.
std::string Naming::file_of_frozen(const std::string& file, Address interpreter) {
  const std::string os =
      objects_->text(modules_->variable(*objects_, interpreter, "os", "__file__")).value_or("");
  std::string inner = file.substr(file.find(' ') + 1, file.size() - file.find(' ') - 2);
  std::ranges::replace(inner, '.', '/');
  const std::string path =
      interpreter_->door.without_dots(fmt::format("{}/{}.py", os.substr(0, os.rfind('/')), inner));
  return python_library_module(path) == python_library_module(file) ? path : file;
}

// %%time compiles the rest of its cell under one name for all cells.
std::string Naming::file_of_timed(CodeTable::Entry& entry, const Context& context) {
  Code in_cell = entry.code;
  for (const Cell& cell : timed_cells(*objects_, *modules_, context.interpreter)) {
    const std::uint32_t before = lines_before_body(cell.text);
    in_cell.first_line = entry.code.first_line + before;
    const bool fits =
        in_cell.name == "<module>" ? context.cell.starts_with(cell.name) : may_define(cell.text, in_cell);
    if (!fits || !has_names_of(cell.text, entry)) continue;
    entry.lines_before = before;
    return keep_source(space_->remarks(), cell.name, cell.text);
  }
  return entry.code.file;
}

// Nothing says which folder a relative path counted from, and the process may have moved since. So a file is
// taken only where it fits the code, and no other text at that path does.
std::string Naming::resolve(const CodeTable::Entry& entry) {
  constexpr std::size_t kMostFolders = 16;
  const std::string now = space_->process().working_folder();
  if (std::ranges::count(folders_, now) == 0) {
    if (folders_.size() == kMostFolders) folders_.pop_back();
    folders_.push_back(now);
  }
  std::optional<std::string> found_text;
  std::string found = entry.code.file;
  for (const std::string& folder : folders_) {
    const std::string path = resolve_path(*interpreter_, folder, entry.code.file);
    const auto kept = texts_.find(path);
    auto text = kept != texts_.end() ? kept->second : read_script(*interpreter_, path);
    if (!text || text == found_text || !may_define(*text, entry.code) || !has_names_of(*text, entry))
      continue;
    if (found_text) return entry.code.file;
    found_text = std::move(text);
    found = path;
  }
  return found;
}

// The compiler adds or changes names that start with an underscore, and may respell those beyond ASCII.
bool Naming::has_names_of(std::string_view text, const CodeTable::Entry& entry) const {
  static const Pattern as_written(R"(^[A-Za-z]\w*$)");
  const Address names = objects_->memory().pointer(entry.address + objects_->layout().details.names);
  return objects_->is(names, Kind::tuple) && std::ranges::all_of(objects_->elements(names), [&](Address one) {
           const std::string name = objects_->text(one).value_or("");
           return !as_written.matches(name) || text.find(name) != std::string_view::npos;
         });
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
