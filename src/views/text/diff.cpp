#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "line_columns.hpp"
#include "parts.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kChangedRows = 20;
constexpr std::size_t kUnchangedRows = 5;
/// Two single runs that differ by less than this, and in no line, are not called faster or slower.
constexpr double kUsualRunNoise = 0.05;

bool any_changed(const Diff& diff) { return !diff.changes.empty() && diff.changes.front().is_changed; }

std::string pace_text(const Diff& diff) {
  const Slowdown& slowdown = *diff.slowdown;
  const bool is_slower = slowdown.ratio >= 1;
  const bool is_unclear =
      slowdown.low ? slowdown.is_noise() : !diff.chief && std::abs(slowdown.ratio - 1) < kUsualRunNoise;
  const bool is_one = diff.changed.runs.each.size() == 1;
  return fmt::format("{}: the new {} {:.2f}x as {} ({} to {}).",
                     is_unclear  ? "No clear change"
                     : is_slower ? "Slower"
                                 : "Faster",
                     is_slower ? (is_one ? "run takes" : "runs take") : (is_one ? "run is" : "runs are"),
                     is_slower ? slowdown.ratio : 1 / slowdown.ratio, is_slower ? "long" : "fast",
                     duration_text(diff.base.runs.mean_length()),
                     duration_text(diff.changed.runs.mean_length()));
}

std::string limit_text(const Slowdown& slowdown, double limit) {
  const std::string percent = fmt::format("{:g}%", limit * 100);
  switch (judge(slowdown, limit)) {
    case Judgement::within_limit:
      return fmt::format("Passed: it is not over {} slower.", percent);
    case Judgement::unproven:
      return fmt::format("Passed: it is over {} slower, but noise can explain that. {} runs would tell.",
                         percent, slowdown.low ? "More" : "Longer or more");
    case Judgement::too_slow:
      break;
  }
  return fmt::format("Failed: it is {:.0f}% slower, and the limit is {}.", (slowdown.ratio - 1) * 100,
                     percent);
}

class DiffView {
 public:
  DiffView(const Diff& diff, const TextStyle& style) : diff_(diff), out_(style, style.spill) {}

  std::string text(std::optional<double> limit) && {
    out_.paragraph(diff_sentence(diff_), Ink::strong);
    if (limit) out_.paragraph(limit_text(*diff_.slowdown, *limit), Ink::strong);
    out_.line();
    print_sides();
    print_rows("Changed", diff_rows(diff_, true, out_.style().unfolded), kChangedRows);
    print_rows("No change that noise cannot explain", diff_rows(diff_, false, out_.style().unfolded),
               kUnchangedRows);
    out_.line();
    out_.paragraph(
        any_changed(diff_)
            ? fmt::format("* more than noise explains, allowing for the {} compared",
                          counted(diff_.changes.size(), "site"))
            : "Noise can explain the change of every line. More samples (record -n) show smaller ones.");
    return out_.text();
  }

  std::string sides() && {
    print_sides();
    return out_.text();
  }

 private:
  void print_sides() {
    print_side("Base", diff_.base);
    print_side("New ", diff_.changed);
    if (diff_.slowdown && diff_.slowdown->low) {
      out_.paragraph(fmt::format("The spread of the runs allows {:.2f}x to {:.2f}x as long.",
                                 *diff_.slowdown->low, *diff_.slowdown->high));
    }
    const std::string_view measure = diff_.in_seconds() ? "Seconds" : "Shares";
    if (!diff_.base.profile.wall) {
      out_.paragraph(fmt::format("{} are of threads' time.", measure));
    } else if (is_parallel(diff_.base.profile) || is_parallel(diff_.changed.profile)) {
      out_.paragraph(fmt::format("{} are of the wall clock.", measure));
    }
  }

  void print_side(std::string_view title, const Measured& side) {
    const Profile& profile = side.profile;
    const Overview overview = overview_of(profile);
    const std::vector<double> lengths = side.runs.lengths();
    const std::string span =
        side.runs.has_seconds() && lengths.size() > 1
            ? fmt::format("{} of {} to {}", counted(lengths.size(), "run"),
                          duration_text(std::ranges::min(lengths)), duration_text(std::ranges::max(lengths)))
            : duration_text(overview.window.duration);
    std::string text =
        fmt::format("{}  {}: {} over {}", title, processes_text(profile.recording, overview.processes),
                    counted(profile.counted.size(), "sample"), span);
    if (profile.counted.empty()) text = fmt::format("{}  no samples", title);
    if (!profile.selection.focus.empty()) text += ", focus " + share_text(profile.focus);
    if (overview.cut > 0) text += fmt::format(", {} cut", counted(overview.cut, "stack"));
    if (is_parallel(profile)) text += fmt::format(", {:.1f} threads at work", profile.wall->working);
    if (profile.instants < kFewInstants) text += "; the evidence is thin";
    out_.paragraph(text);
    const std::size_t margin = title.size() + 2;
    if (side.runs.left_out) {
      out_.paragraph(fmt::format("Another run is left out: it took {}, far longer than these.",
                                 duration_text(*side.runs.left_out)),
                     Ink::warning, margin);
    }
    for (const auto& lines :
         {run_warnings(profile, overview), usage_lines(overview), note_lines(profile.recording.notes)}) {
      for (const HeaderLine& line : lines) {
        if (line.kind == HeaderLine::Kind::warning) out_.paragraph(line.text, Ink::warning, margin);
      }
    }
  }

  std::string amount_text(double amount, bool with_sign = false) const {
    return diff_amount(diff_, amount, with_sign);
  }

  void print_rows(const std::string& title, std::vector<const Change*> rows, std::size_t most) {
    const std::size_t all = rows.size();
    const std::optional<std::size_t> top = out_.style().top;
    rows.resize(std::min(all, top ? *top - shown_ : out_.style().unfolded ? all : most));
    if (rows.empty()) return;
    shown_ += rows.size();
    const std::string heading =
        diff_.in_seconds() ? "  base s   new s   change   noise  " : "    base     new   change   noise  ";
    std::vector<LineName> names;
    std::vector<Id> sites[2];
    for (const Change* change : rows) {
      const Line& line = diff_.lines[change->line];
      names.push_back(name_line(diff_.profiles(), line));
      sites[line.side()].push_back(line.site());
    }
    const LineColumns columns(names, out_.style().width - std::min(heading.size(), out_.style().width / 2));
    out_.line();
    out_.line(title, Ink::strong);
    out_.line(heading + "site", Ink::faint);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const Change& change = *rows[index];
      out_.line(columns.after(
          {{fmt::format("{:>8}{:>8}", amount_text(change.before), amount_text(change.after))},
           {fmt::format("{:>9}{}", amount_text(change.amount(), true), change.is_changed ? '*' : ' '),
            change.is_changed ? Ink::warning : Ink::plain},
           {fmt::format("{:>7}  ", amount_text(change.margin, true).substr(1)), Ink::faint}},
          names[index]));
      print_notes(change, heading.size());
    }
    print_left_out(out_, heading.size(), all - rows.size());
    warn_of_newer_source(out_, diff_.base.profile, sites[0]);
    warn_of_newer_source(out_, diff_.changed.profile, sites[1]);
  }

  void print_notes(const Change& change, std::size_t indent) {
    if (change.base_reverse.hits + change.new_reverse.hits > 0) {
      const auto part = [&](double amount, const Share& reverse, const Share& whole) {
        return amount_text(whole.value > 0 ? amount * reverse.value / whole.value : 0);
      };
      out_.line(fmt::format("{:>8}{:>8}{:{}}of which the reverse pass",
                            part(change.before, change.base_reverse, change.base_share),
                            part(change.after, change.new_reverse, change.new_share), "", indent - 14),
                Ink::faint);
    }
    if (change.fold.inside && !out_.style().unfolded) {
      const LineName name = name_line(diff_.profiles(), diff_.lines[*change.fold.inside]);
      out_.line(fmt::format("{:{}}in {}", "", indent + 2, name.function.empty() ? name.brief : name.function),
                Ink::faint);
    }
  }

  const Diff& diff_;
  TextLines out_;
  std::size_t shown_ = 0;
};

}  // namespace

std::vector<const Change*> diff_rows(const Diff& diff, bool changed, bool unfolded) {
  std::vector<const Change*> rows;
  for (const Change& change : diff.changes) {
    const std::size_t hits = change.base_share.hits + change.new_share.hits;
    const bool is_worth_a_row =
        change.fold.has_row &&
        (changed || (hits > 1 && std::max(change.base_share.value, change.new_share.value) >= 0.01));
    if (change.is_changed == changed && (unfolded ? hits > 0 : is_worth_a_row)) rows.push_back(&change);
  }
  return rows;
}

std::string diff_amount(const Diff& diff, double amount, bool with_sign) {
  if (!diff.in_seconds())
    return with_sign ? fmt::format("{:+}", std::lround(amount * 100)) : points(amount) + "%";
  const double longer = std::max(diff.base.runs.mean_length(), diff.changed.runs.mean_length());
  const int decimals = longer < 0.5 ? 3 : longer < 100 ? 2 : longer < 1000 ? 1 : 0;
  return with_sign ? fmt::format("{:+.{}f}", amount, decimals) : fmt::format("{:.{}f}", amount, decimals);
}

std::string diff_sides(const Diff& diff) { return DiffView(diff, {.width = kUnlimitedWidth}).sides(); }

std::string diff_sentence(const Diff& diff) {
  const Change* chief = diff.chief ? &diff.changes[*diff.chief] : nullptr;
  const std::string name = chief != nullptr ? name_line(diff.profiles(), diff.lines[chief->line]).brief : "";
  if (!diff.in_seconds()) {
    const Runs& without = diff.base.runs.has_seconds() ? diff.changed.runs : diff.base.runs;
    const std::string lead = chief != nullptr ? fmt::format("{} went from {}% to {}% of the time.", name,
                                                            points(chief->before), points(chief->after))
                                              : "No line's share changed clearly.";
    return fmt::format("{} Only shares can be compared, since the {} {}. Where one falls, the others rise.",
                       lead, &without == &diff.base.runs ? "base" : "new recording", without.why_no_seconds);
  }
  std::string text = pace_text(diff);
  if (chief != nullptr) {
    const double whole = diff.changed.runs.mean_length() - diff.base.runs.mean_length();
    const bool is_most = !text.starts_with("No") && chief->amount() / whole > 0.5;
    text += fmt::format(" {} {}, which went from {} to {}.",
                        is_most ? "Most of that is" : "The largest change is", name,
                        seconds_text(chief->before), seconds_text(chief->after));
  } else if (!text.starts_with("No")) {
    text += " The samples lay that on no one line.";
  }
  if (diff.base.runs.failure || diff.changed.runs.failure) {
    text += fmt::format(" But the {} command failed, so the two may not have done the same work.",
                        diff.changed.runs.failure ? "new" : "base's");
  }
  return text;
}

std::string diff_text(const Diff& diff, const TextStyle& style, std::optional<double> limit) {
  return DiffView(diff, style).text(limit);
}

}  // namespace stackshot
