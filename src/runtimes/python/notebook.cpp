#include "stackshot/runtimes/python/notebook.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::python {
namespace {

/// Takes the repr() of a str from the start of a text. Escapes of unprintable letters stay.
std::string take_literal(std::string_view& rest) {
  constexpr std::string_view kEscapes = "nt\\'", kMeanings = "\n\t\\'";
  std::string text;
  std::size_t at = 1;
  for (; at < rest.size() && rest[at] != rest[0]; ++at) {
    const std::size_t escape =
        rest[at] == '\\' && at + 1 < rest.size() ? kEscapes.find(rest[at + 1]) : std::string_view::npos;
    text += escape == std::string_view::npos ? rest[at] : kMeanings[escape];
    if (escape != std::string_view::npos) ++at;
  }
  rest = slice(rest, at + std::string_view("', ").size());
  return text;
}

/// IPython's own file names have the number. For a kernel's, the shell's compiler keeps it.
std::string name_of_cell(const Objects& objects, Modules& modules, Address interpreter,
                         const std::string& file) {
  std::optional<std::int64_t> number;
  if (file.starts_with('<')) {
    number = parse_integer<std::int64_t>(split(file, '-').at(2));
  } else {
    const Address shells =
        modules.variable(objects, interpreter, "IPython.core.interactiveshell", "InteractiveShell");
    const Address compiler = objects.attribute(objects.attribute(shells, "_instance"), "compile");
    number = objects.integer(objects.item(objects.attribute(compiler, "_filename_map"), file));
  }
  return number ? fmt::format("Cell In[{}]", *number) : "Cell In[?]";
}

/// An entry of linecache's is a size, a date, the lines and a name.
std::string text_of_entry(const Objects& objects, Address entry) {
  const std::vector<Address> parts = objects.elements(entry);
  std::string text;
  if (parts.size() < 3) return text;
  for (const Address line : objects.elements(parts[2])) text += objects.text(line).value_or("\n");
  return as_typed(text);
}

}  // namespace

std::string as_typed(const std::string& cell) {
  constexpr std::string_view kCall = "get_ipython().run_cell_magic(";
  if (!cell.starts_with(kCall) || split_lines(trim(cell)).size() != 1) return cell;
  std::string_view rest = std::string_view(cell).substr(kCall.size());
  const std::string magic = take_literal(rest);
  const std::string options = take_literal(rest);
  return fmt::format("%%{}{}{}\n{}", magic, options.empty() ? "" : " ", options, take_literal(rest));
}

std::optional<Cell> find_cell(const Objects& objects, Modules& modules, Address interpreter,
                              const std::string& file) {
  if (!is_cell_file(file)) return std::nullopt;
  const Address entry = objects.item(modules.variable(objects, interpreter, "linecache", "cache"), file);
  return Cell{name_of_cell(objects, modules, interpreter, file), text_of_entry(objects, entry)};
}

std::vector<Cell> timed_cells(const Objects& objects, Modules& modules, Address interpreter) {
  std::vector<Cell> cells;
  for (const auto& item : objects.items(modules.variable(objects, interpreter, "linecache", "cache"))) {
    const std::string file = objects.text(item.key).value_or("");
    std::string text = is_cell_file(file) ? text_of_entry(objects, item.value) : "";
    if (text.starts_with("%%time\n") || text.starts_with("%%time "))
      cells.push_back({name_of_cell(objects, modules, interpreter, file), std::move(text)});
  }
  std::ranges::reverse(cells);
  return cells;
}

}  // namespace stackshot::python
