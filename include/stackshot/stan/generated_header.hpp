#pragma once

// The C++ that stanc makes of a model.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

struct ModelPlace {
  std::string file;  // As stanc was told it.
  std::uint32_t line = 0;

  auto operator<=>(const ModelPlace&) const = default;
};

/// From a text such as " (in 'model.stan', line 16, column 2 to column 9)". One in an included file goes on
/// to say where that was included, so the statement's own place is the first and the model's file the last.
std::vector<ModelPlace> places_in(std::string_view location);

/// Lines count from 1 and columns from 0.
struct ModelSpan {
  std::uint32_t first_line = 0;
  std::uint32_t first_column = 0;
  std::uint32_t last_line = 0;
  std::uint32_t end_column = 0;
};

/// Nothing for a location that does not say where it ends.
std::optional<ModelSpan> span_of(std::string_view location);

struct ModelLine {
  std::string owner;  // Its block, or its function.
  std::string code;   // Its C++, where that runs in a gradient.
};

struct GeneratedHeader {
  std::vector<std::string> locations;
  std::map<std::uint32_t, ModelPlace> statements;  // By each line of the header that belongs to one.
  std::map<ModelPlace, ModelLine> lines;
};

GeneratedHeader read_generated_header(std::string_view text);

}  // namespace stackshot
