#pragma once

// The text of `diff` and `scale`. Their pages and JSON use the same words, of which none is printable() yet.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/compare/diff.hpp"
#include "stackshot/analysis/compare/scale.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// How much faster or slower, and which line accounts for it.
std::string diff_sentence(const Diff& diff);
/// Lines on what each side is, and on how far to trust it.
std::string diff_sides(const Diff& diff);
/// The rows that changed, or those that did not, before any limit.
std::vector<const Change*> diff_rows(const Diff& diff, bool changed, bool unfolded);
/// A share, or seconds to three or four digits of the longer run.
std::string diff_amount(const Diff& diff, double amount, bool with_sign = false);
/// `limit` is that of --fail-if-slower, for a diff in seconds.
std::string diff_text(const Diff& diff, const TextStyle& style, std::optional<double> limit = std::nullopt);

/// Which line grows most, and what it would come to.
std::string scale_sentence(const Scale& scale);
/// How the run itself grows.
std::string whole_run_sentence(const Scale& scale);
/// What bears on trusting the sides, each sentence beginning with its size.
std::vector<std::string> scale_warnings(const Scale& scale);
/// "n^2.0 (1.8 to 2.2)", or why there is no such figure.
std::string power_text(const Power& power);
/// What else a row needs to say, or nothing.
std::string growth_note(const Scale& scale, const Growth& growth);
/// The rows that a reader is shown, before any limit: first those that the samples say something of.
std::vector<const Growth*> growth_rows(const Scale& scale, bool unfolded);
/// Like duration_text, but it is "0" for none, and goes on to days and years.
std::string seconds_text(double seconds);
std::string scale_text(const Scale& scale, const TextStyle& style);

}  // namespace stackshot
