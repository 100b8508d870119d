#include "stackshot/symbols/cython.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostGeneratedBytes = std::size_t{256} << 20;
constexpr std::uint32_t kLastQuotedLine = 1'000'000;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kGenerator = "<generator>";

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

std::string_view after_digits(std::string_view text) { return slice(text, text.find_first_not_of(kDigits)); }

/// Each version of a function over fused types has its number before its name.
std::string_view without_fusion(std::string_view name) {
  if (!take_prefix(name, "__pyx_fuse_")) return name;
  while (name = after_digits(name),
         name.size() > 1 && name[0] == '_' && kDigits.find(name[1]) != kDigits.npos)
    name.remove_prefix(1);
  return name;
}

/// Takes a package, module, class or outer function: its length, its name and an underscore.
std::optional<std::string_view> take_scope(std::string_view& text) {
  const std::string_view rest = after_digits(text);
  const auto length = parse_integer<std::size_t>(text.substr(0, text.size() - rest.size()));
  if (!length || *length >= rest.size() || *length + 1 == rest.size() || rest[*length] != '_')
    return std::nullopt;
  text = rest.substr(*length + 1);
  return rest.substr(0, *length);
}

/// Cython's quotations leave out what is not ASCII.
std::string as_quoted(std::string_view line) {
  std::string quoted(line);
  std::erase_if(quoted, [](char letter) { return (letter & 0x80) != 0; });
  return std::string(trim(quoted));
}

/// A generator's body has only a number for a name, but lies at the line that defines it.
std::string name_of_generator(std::string_view defining_line) {
  const std::size_t keyword = defining_line.find("def ");
  if (keyword == std::string_view::npos) return "<genexpr>";
  const std::string_view rest = defining_line.substr(keyword + 4);
  return std::string(trim(rest.substr(0, rest.find('('))));
}

}  // namespace

// The prefixes are those of Cython/Compiler/Naming.py.
std::optional<std::string> cython_name(std::string_view generated, std::string_view module,
                                       std::string_view strings) {
  std::string_view rest = without_fusion(generated);
  if (rest.starts_with("__pyx_pymod_exec_")) return "<module>";
  if (rest.starts_with("__pyx_lambda_funcdef_")) return "<lambda>";
  const bool is_generator = take_prefix(rest, "__pyx_gb_");
  if (!is_generator && !take_prefix(rest, "__pyx_pf_") && !take_prefix(rest, "__pyx_pw_") &&
      !take_prefix(rest, "__pyx_f_"))
    return std::nullopt;

  // A number may stand before the function's own name too, so "2do_it" can be read in two ways.
  std::vector<std::string_view> scopes;
  std::vector<std::vector<std::string_view>> readings;
  while (const auto scope = take_scope(rest)) {
    scopes.push_back(*scope);
    readings.emplace_back(scopes).push_back(is_generator ? kGenerator : without_fusion(after_digits(rest)));
  }
  if (readings.empty()) return std::nullopt;
  const auto traced = std::find_if(readings.rbegin(), readings.rend(), [&](const auto& parts) {
    return strings.find(fmt::format("{}{}", fmt::join(parts, "."), '\0')) != std::string_view::npos;
  });
  const std::vector<std::string_view>& parts = traced != readings.rend() ? *traced : readings.back();
  if (parts.back().starts_with("__pyx_")) return std::nullopt;
  auto own = std::find(parts.begin(), parts.end() - 1, module);
  if (own == parts.end() - 1) own = parts.begin();
  while (own + 2 < parts.end() && own[1] == module) ++own;
  return fmt::format("{}", fmt::join(own + 1, parts.end(), "."));
}

void CythonCode::restore(SourceFrame& frame) {
  if (!frame.name.starts_with("__pyx_")) return;
  const std::string generated = frame.name.substr(0, frame.name.find_first_of("(. "));
  const std::string_view file = base_name(module_.path);
  const std::string_view stem = file.substr(0, file.find('.'));
  const auto [known, is_new] = names_.try_emplace(generated);
  if (is_new) {
    const Section* strings = module_.elf->section(".rodata");
    known->second = cython_name(generated, stem, strings != nullptr ? strings->bytes : "");
  }
  if (!known->second) return;

  std::string name = *known->second;
  const Mark* definition = mark_at(frame.definition);
  if (definition != nullptr && name.ends_with(kGenerator))
    name.replace(name.size() - kGenerator.size(), kGenerator.size(), name_of_generator(definition->text));
  if (const auto library = python_library_module(
          fmt::format("{}{}", module_.path.substr(0, module_.path.size() - file.size()), stem)))
    name = fmt::format("{}.{}", *library, name);
  // The body of a prange keeps the suffix that makes it an OpenMP region's.
  if (const std::size_t region = frame.name.find("._omp_fn."); region != std::string::npos)
    name += frame.name.substr(region, frame.name.find(']', region) - region);
  frame.name = std::move(name);
  if (frame.symbol.empty()) frame.symbol = generated;
  if (definition != nullptr) frame.definition = definition->place;
  if (const Mark* mark = mark_at(frame.place)) frame.place = mark->place;
}

const CythonCode::Mark* CythonCode::mark_at(const SourceLine& place) {
  if (!place.is_known()) return nullptr;
  const auto [file, is_new] = marks_.try_emplace(place.file);
  if (is_new) file->second = read_marks(map_source_path(module_.door.without_dots(place.file), options_));
  const auto after = file->second.upper_bound(place.line);
  return after == file->second.begin() ? nullptr : &std::prev(after)->second;
}

// A mark is `/* "model.pyx":7`, and then the lines around that one, of which it has an arrow after it.
CythonCode::Marks CythonCode::read_marks(const std::string& c_path) {
  constexpr std::string_view kArrow = "# <<<<<<<<<<<<<<";
  const OpenedFile opened = module_.door.open(c_path);
  const timespec& made = opened.status.st_mtim;
  const timespec& built = module_.elf->status().st_mtim;
  // C that was generated again after the build has other lines.
  if (!opened ||
      (built.tv_sec != 0 && std::tie(made.tv_sec, made.tv_nsec) > std::tie(built.tv_sec, built.tv_nsec)))
    return {};
  const std::string text = read_all(opened.file.get(), kMostGeneratedBytes).value_or("");
  const std::vector<std::string_view> lines = split_lines(text);
  Marks marks;
  std::map<std::string, std::vector<std::string_view>> quoted;  // By the name that the marks give.
  for (std::size_t at = 0; at < lines.size(); ++at) {
    std::string_view head = trim(lines[at]);
    if (!take_prefix(head, "/* \"")) continue;
    const std::size_t colon = head.rfind("\":");
    const std::uint32_t line = parse_integer<std::uint32_t>(slice(head, colon + 2)).value_or(0);
    if (colon == std::string_view::npos || line == 0 || line > kLastQuotedLine) continue;
    Mark& mark = marks[static_cast<std::uint32_t>(at + 1)] = {{std::string(head.substr(0, colon)), line}};
    std::vector<std::string_view> around;
    std::size_t before = 0;
    for (std::string_view next; at + 1 < lines.size() && take_prefix(next = lines[at + 1], " * "); ++at) {
      if (next.ends_with(kArrow)) {
        next.remove_suffix(kArrow.size());
        next = next.substr(0, next.find_last_not_of(' ') + 1);
        mark.text = next;
        before = around.size();
      }
      around.push_back(next);
    }
    std::vector<std::string_view>& all = quoted[mark.place.file];
    if (before >= line) continue;
    all.resize(std::max(all.size(), line - 1 - before + around.size()));
    std::ranges::copy(around, all.begin() + static_cast<std::ptrdiff_t>(line - 1 - before));
  }

  std::map<std::string, std::string> paths;
  for (const auto& [named, all] : quoted) {
    std::string& path = paths[named] = find_source(c_path, named, marks);
    if (!path.empty()) continue;
    // Cython's own pieces have names such as "View.MemoryView", and declarations are mostly a library's.
    const bool is_users = named.ends_with(".pyx") || named.ends_with(".py") || named.ends_with(".pxi");
    path = is_users ? std::filesystem::path(c_path).replace_filename(base_name(named)).string()
                    : fmt::format("<{}>", named);
    quoted_sources_[path] = fmt::format("{}", fmt::join(all, "\n"));
  }
  for (auto& [line, mark] : marks) mark.place.file = paths[mark.place.file];
  return marks;
}

// The name counts from wherever Cython ran, which is at or above the C file's folder.
std::string CythonCode::find_source(const std::string& c_path, const std::string& named,
                                    const Marks& marks) const {
  for (std::filesystem::path folder = c_path; folder.has_relative_path();) {
    folder = folder.parent_path();
    std::string path = module_.door.without_dots(folder / named);
    const auto text = module_.door.read(path, kMostGeneratedBytes);
    if (!text) continue;
    const std::vector<std::string_view> lines = split_lines(*text);
    const bool fits = std::ranges::all_of(marks, [&](const auto& entry) {
      const auto& [place, quoted] = entry.second;
      // Cython breaks up what would end its comment.
      return place.file != named || quoted.find("[inserted by cython") != std::string::npos ||
             (place.line <= lines.size() && as_quoted(lines[place.line - 1]) == as_quoted(quoted));
    });
    if (fits) return path;
  }
  return {};
}

}  // namespace stackshot
