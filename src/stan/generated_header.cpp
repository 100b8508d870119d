// stanc writes no #line directives. For its error messages it does keep a table of places in the model,
//
//     locations_array__ = {" (found before start of program)", " (in 'model.stan', line 16, column 2 ...)",
//     ...};
//
// and precedes the code of each statement with `current_statement__ = N;`, an index into that table.

#include "stackshot/stan/generated_header.hpp"

#include <algorithm>

#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

/// What follows the first `mark`, or nothing.
std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == kNone ? std::string_view() : text.substr(at + mark.size());
}

std::optional<std::uint32_t> leading_number(std::string_view text) {
  return parse_integer<std::uint32_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

std::vector<std::string> read_locations(std::string_view header) {
  std::vector<std::string> locations;
  std::string_view rest = after(header, "locations_array__");
  for (std::size_t at = 0; (at = rest.find_first_of("\";")) != kNone && rest[at] == '"';) {
    std::string& entry = locations.emplace_back();
    for (++at; at < rest.size() && rest[at] != '"'; ++at) {
      if (rest[at] != '\\' || at + 1 == rest.size()) {
        entry += rest[at];
      } else if (const auto byte = parse_integer<unsigned char>(rest.substr(++at, 3), 8)) {
        // stanc writes the bytes of a name outside ASCII in octal.
        entry += static_cast<char>(*byte);
        at += 2;
      } else {
        entry += rest[at] == 'n' ? '\n' : rest[at];
      }
    }
    rest.remove_prefix(std::min(at + 1, rest.size()));
  }
  return locations;
}

// The methods that hold a line's code tell its block, whatever the model's layout and includes.
enum Use : std::uint8_t { kConstructor = 1, kReadsData = 2, kDensity = 4, kOutput = 8, kInitialValues = 16 };

std::optional<Use> method_starting_at(std::string_view line) {
  if (line.starts_with("class ")) return kConstructor;
  if (line.find("log_prob_impl(") != kNone) return kDensity;
  if (line.find("write_array_impl(") != kNone) return kOutput;
  if (line.find("transform_inits_impl(") != kNone || line.find("unconstrain_array_impl(") != kNone)
    return kInitialValues;
  return std::nullopt;
}

/// Before the model's class, only a function's head has a bracket on a line without indentation.
std::string_view function_starting_at(std::string_view line) {
  if (line.starts_with(' ') || line.find('(') == kNone) return {};
  line = line.substr(0, line.find('('));
  return line.substr(line.rfind(' ') + 1);
}

std::string_view block_with(unsigned uses) {
  if ((uses & kInitialValues) != 0) return "parameters";
  if ((uses & kDensity) != 0) return (uses & kOutput) != 0 ? "transformed parameters" : "model";
  if ((uses & kOutput) != 0) return "generated quantities";
  return (uses & kReadsData) != 0 ? "data" : "transformed data";
}

}  // namespace

std::vector<ModelPlace> places_in(std::string_view location) {
  constexpr std::string_view kLine = "', line ";
  std::vector<ModelPlace> places;
  for (std::string_view rest = after(location, "(in '"); !rest.empty();
       rest = after(after(rest, kLine), "'")) {
    const auto line = leading_number(after(rest, kLine));
    if (!line) break;
    places.push_back({std::string(rest.substr(0, rest.find(kLine))), *line});
  }
  return places;
}

std::optional<ModelSpan> span_of(std::string_view location) {
  const std::string_view start = after(location, "', line ");
  const std::string_view end = after(start, " to ");
  const auto line = leading_number(start);
  const auto first_column = leading_number(after(start, "column "));
  const auto end_column = leading_number(after(end, "column "));
  if (!line || !first_column || !end_column) return std::nullopt;
  return ModelSpan{*line, *first_column, leading_number(after(end, "line ")).value_or(*line), *end_column};
}

GeneratedHeader read_generated_header(std::string_view text) {
  GeneratedHeader header{.locations = read_locations(text)};
  std::map<ModelPlace, unsigned> uses;
  std::vector<ModelPlace> places;
  std::optional<Use> method;
  std::string_view function;
  std::uint32_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    const std::optional<Use> started = method_starting_at(line);
    if (started) method = started;
    if (const std::string_view name = function_starting_at(line); !name.empty()) function = name;
    if (const auto index = leading_number(after(line, "current_statement__ = ")))
      places = places_in(*index < header.locations.size() ? header.locations[*index] : "");
    // A function's statements end at its handler, and a closing brace runs the destructors of many.
    if (started || line.find("} catch") != kNone) places.clear();
    if (places.empty() || trim(line) == "}") continue;
    header.statements[number] = places[0];
    ModelLine& known = header.lines[places[0]];
    if (!method || method == kDensity) known.code.append(line).push_back(' ');
    if (!method) known.owner = function;
    if (method) uses[places[0]] |= *method | (line.find("context__.") != kNone ? unsigned{kReadsData} : 0U);
  }
  for (auto& [place, line] : header.lines) {
    if (line.owner.empty()) line.owner = block_with(uses[place]);
  }
  return header;
}

}  // namespace stackshot
