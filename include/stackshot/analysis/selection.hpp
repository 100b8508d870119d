#pragma once

// The user's choice of what counts.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace re2 {
class RE2;
}

namespace stackshot {

/// A regular expression that is searched for anywhere in a text, in time linear in the text's length.
class Pattern {
 public:
  /// Throws a UsageError that names `option`.
  Pattern(const std::string& text, std::string_view option);

  bool matches(std::string_view text) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

bool any_matches(const std::vector<Pattern>& patterns, std::string_view text);

enum class RankBy : std::uint8_t { site, function, module, address };

struct Selection {
  RankBy by = RankBy::site;
  std::vector<Pattern> focus;  // Outermost first.
  bool relative = false;
  std::vector<Pattern> ignore;
  std::vector<Pattern> hide;
  std::vector<std::string> threads;  // Names or ids. Empty for all.
  std::vector<int> ranks;            // Empty for all.
  std::optional<ThreadState> state;
  std::optional<double> from, to;  // Seconds since the sample's window opened.
  bool idle = false;
  std::vector<Pattern> mine;  // Empty to tell the user's code by where it lies.
  bool full_names = false;

  bool includes_time(double time) const { return time >= from.value_or(time) && time <= to.value_or(time); }
};

}  // namespace stackshot
