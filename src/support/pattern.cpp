#include "stackshot/support/pattern.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "stackshot/support/error.hpp"

namespace stackshot {

Pattern::Pattern(const std::string& text, std::string_view option)
    : expression_(std::make_shared<const RE2>(text, RE2::Quiet)) {
  if (!expression_->ok()) {
    throw UsageError(
        fmt::format("{} '{}' is not a regular expression: {}", option, text, expression_->error()),
        "Patterns have RE2's syntax. Put a backslash before any of ()[]{}*+?.|^$\\ that stands "
        "for itself.");
  }
}

bool Pattern::matches(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *expression_);
}

const std::string& Pattern::text() const { return expression_->pattern(); }

bool any_matches(const std::vector<Pattern>& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.matches(text); });
}

}  // namespace stackshot
