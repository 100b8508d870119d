#include <fmt/format.h>

#include <charconv>

#include "stackshot/cli/command.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::cli {
namespace {

constexpr double kMostSeconds = 366 * 86400.0;

UsageError bad_value(const std::string& name, const std::string& value, const std::string& wanted) {
  return {fmt::format("--{} cannot be '{}'", name, value), fmt::format("Give {}.", wanted)};
}

/// The number that the text starts with, or -1, and what follows it.
std::pair<double, std::string> leading_number(const std::string& text) {
  double number = -1;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  return {number, rest};
}

}  // namespace

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? options.at(name) : std::vector<std::string>();
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(options.at(name).at(0)) : std::nullopt;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t least,
                                               std::int64_t most) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto number = parse_integer<std::int64_t>(*given);
  if (!number || *number < least || *number > most) {
    throw bad_value(name, *given, fmt::format("a whole number from {} to {}", least, most));
  }
  return number;
}

std::optional<double> Arguments::number(const std::string& name, double least, double most) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto [number, rest] = leading_number(*given);
  if (!rest.empty() || !(number >= least && number <= most)) {
    throw bad_value(name, *given, fmt::format("a number from {} to {}", least, most));
  }
  return number;
}

std::optional<double> Arguments::seconds(const std::string& name) const {
  static const std::map<std::string, double> units = {
      {"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto [number, unit] = leading_number(*given);
  if (!units.contains(unit) || !(number >= 0 && number * units.at(unit) <= kMostSeconds)) {
    throw bad_value(name, *given, "a time such as 2, 1.5s, 300ms, 5m or 3h, up to a year");
  }
  return number * units.at(unit);
}

}  // namespace stackshot::cli
