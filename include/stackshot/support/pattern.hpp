#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace stackshot {

/// A regular expression that is searched for anywhere in a text, in time linear in the text's length.
class Pattern {
 public:
  /// Throws a UsageError that names `option`, where the text is the user's.
  Pattern(const std::string& text, std::string_view option = {});

  bool matches(std::string_view text) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

bool any_matches(const std::vector<Pattern>& patterns, std::string_view text);

}  // namespace stackshot
