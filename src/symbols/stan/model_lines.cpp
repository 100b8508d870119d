// stanc writes no #line directives. For its error messages it does keep a table of places in the model,
//
//     locations_array__ = {" (found before start of program)", " (in 'model.stan', line 16, column 2 ...)",
//     ...};
//
// and precedes the code of each statement with `current_statement__ = N;`, an index into that table.

#include "stackshot/symbols/stan/model_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <tuple>

#include "stackshot/support/files.hpp"
#include "stackshot/support/interner.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = std::size_t{256} << 20;
constexpr std::size_t kNone = std::string_view::npos;

struct Place {
  std::string path;
  std::uint32_t line = 0;
};

/// What follows the first `mark`, or nothing.
std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == kNone ? std::string_view() : text.substr(at + mark.size());
}

std::optional<std::uint32_t> leading_number(std::string_view text) {
  return parse_integer<std::uint32_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

std::optional<std::string> read_source(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? read_file(path, kLargestFile) : std::nullopt;
}

/// stanc names the model as it was given, perhaps from another folder. The header is written beside it.
std::string model_path(const fs::path& named, const fs::path& header) {
  std::error_code error;
  for (const fs::path& path : {header.parent_path() / named, header.parent_path() / named.filename()}) {
    if (fs::exists(path, error)) return without_dots(path);
  }
  return named;
}

/// The table's entries. Of one that goes on to say where a file was included, the first place counts.
std::vector<std::optional<Place>> read_locations(std::string_view header, const std::string& header_path) {
  std::vector<std::optional<Place>> places;
  std::string_view rest = after(header, "locations_array__");
  for (std::size_t at = 0; (at = rest.find_first_of("\";")) != kNone && rest[at] == '"';) {
    std::string entry;
    for (++at; at < rest.size() && rest[at] != '"'; ++at) {
      if (rest[at] == '\\' && at + 1 < rest.size()) {
        // stanc writes the bytes of a name outside ASCII in octal.
        const auto byte = parse_integer<unsigned char>(rest.substr(++at, 3), 8);
        entry += byte ? static_cast<char>(*byte) : rest[at];
        at += byte ? 2 : 0;
      } else {
        entry += rest[at];
      }
    }
    rest.remove_prefix(std::min(at + 1, rest.size()));
    const std::string_view named = after(entry, "(in '");
    const auto line = leading_number(after(named, "', line "));
    places.emplace_back();
    if (line) places.back() = {model_path(named.substr(0, named.find("', line ")), header_path), *line};
  }
  return places;
}

/// The model's place for each line of the header that belongs to a statement.
std::map<std::uint32_t, Place> read_statements(std::string_view header, const std::string& header_path) {
  const std::vector<std::optional<Place>> places = read_locations(header, header_path);
  std::map<std::uint32_t, Place> statements;
  std::size_t statement = places.size();
  std::uint32_t number = 0;
  for (const std::string_view line : split_lines(header)) {
    ++number;
    if (const auto index = leading_number(after(line, "current_statement__ = "))) statement = *index;
    // A function's statements end at its handler, and a closing brace runs the destructors of many.
    if (line.find("} catch") != kNone) statement = places.size();
    if (statement < places.size() && places[statement] && trim(line) != "}")
      statements[number] = *places[statement];
  }
  return statements;
}

/// The block of the model that a line is in. Nothing for a function, which has a name of its own.
std::string block_at(std::string_view model, std::uint32_t line) {
  constexpr std::array<std::string_view, 6> kBlocks = {
      "data", "transformed data", "parameters", "transformed parameters", "model", "generated quantities"};
  const std::vector<std::string_view> lines = split_lines(model);
  for (std::size_t index = std::min<std::size_t>(line, lines.size()); index-- > 0;) {
    const std::string_view head = trim(lines[index].substr(0, lines[index].find_first_of("{/")));
    if (std::ranges::find(kBlocks, head) != kBlocks.end()) return std::string(head);
  }
  return {};
}

/// `predict` from `double m_model_namespace::predict<double>(...)`, and `log_prob_impl` from a method.
std::string name_in_model(std::string_view function) {
  std::string_view name = after(function, "_namespace::");
  if (name.empty()) name = function;
  name = name.substr(0, name.find_first_of("<("));
  return std::string(name.substr(name.rfind(':') + 1));
}

/// The files that are certain to be generated, since they define a model's namespace or methods.
std::vector<bool> generated_by_name(const Recording& recording) {
  std::vector<bool> generated(recording.files.size());
  for (const Frame& frame : recording.frames) {
    if (!frame.file) continue;
    const fs::path path = recording.files[*frame.file].path;
    const std::string scope = path.stem().string() + "_model_namespace::";
    const std::string& name = recording.functions[frame.function].name;
    if (path.extension() == ".hpp" && (name.find(scope) != kNone || name.find("::log_prob_impl") != kNone)) {
      generated[*frame.file] = true;
    }
  }
  return generated;
}

class Mapper {
 public:
  explicit Mapper(Recording& recording) : recording_(recording) {}

  void run() {
    const std::vector<bool> generated = generated_by_name(recording_);
    std::map<Id, std::vector<Frame*>> frames_by_file;
    for (Frame& frame : recording_.frames) {
      if (!frame.file) continue;
      const std::string& name = recording_.functions[frame.function].name;
      if (name.find("_namespace::") != kNone || name.find("log_prob") != kNone) frames_by_file[*frame.file];
    }
    for (Frame& frame : recording_.frames) {
      if (frame.file && frames_by_file.contains(*frame.file)) frames_by_file[*frame.file].push_back(&frame);
    }
    for (const auto& [file, frames] : frames_by_file) {
      const std::string path = recording_.files[file].path;
      const std::optional<std::string> header = read_source(path);
      if (!header && generated[file]) note_missing(path);
      if (!header || header->find("locations_array__") == kNone) continue;
      const std::map<std::uint32_t, Place> statements = read_statements(*header, path);
      for (Frame* frame : frames) {
        if (const auto found = statements.find(frame->line); found != statements.end())
          move(*frame, found->second);
      }
    }
  }

 private:
  void note_missing(const std::string& path) {
    recording_.notes.push_back(
        fmt::format("{} is missing, so Stan model lines cannot be shown. CmdStan's make deletes it unless it "
                    "is a goal: run `make {}`, then record again.",
                    base_name(path), path));
  }

  /// The header has a statement once for each kind of number, and some again for output. They become one
  /// function, so that the line is one site.
  void move(Frame& frame, const Place& place) {
    const Id file = files_.intern(recording_.files, place.path, [&] { return SourceFile{place.path}; });
    const Function generated = recording_.functions[frame.function];
    const auto [name, is_new] = names_.try_emplace({file, place.line});
    if (is_new) name->second = block_at(read_source(place.path).value_or(""), place.line);
    if (name->second.empty()) name->second = name_in_model(generated.name);
    const Function function{.name = name->second, .module = generated.module, .file = file};
    frame.function = functions_.intern(recording_.functions, {function.name, function.module, file},
                                       [&] { return Function(function); });
    frame.file = file;
    frame.line = place.line;
  }

  Recording& recording_;
  Interner<std::string> files_;
  Interner<std::tuple<std::string, Id, Id>> functions_;
  std::map<std::pair<Id, std::uint32_t>, std::string> names_;  // By file and line.
};

}  // namespace

void map_stan_frames(Recording& recording) { Mapper(recording).run(); }

}  // namespace stackshot
