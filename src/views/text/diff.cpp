#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "parts.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/query/diff.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kOwnRows = 20;
constexpr std::size_t kLibraryRows = 10;

class DiffView {
 public:
  DiffView(const Profile& base, const Profile& changed, const TextStyle& style)
      : base_(base),
        changed_(changed),
        before_(overview_of(base)),
        after_(overview_of(changed)),
        base_scale_(scale_to_seconds(base.recording)),
        new_scale_(scale_to_seconds(changed.recording)),
        out_(style, style.spill) {}

  std::string text() && {
    print_side("Base", base_, before_);
    print_side("New ", changed_, after_);
    const bool has_whole_runs = before_.window.whole_run && after_.window.whole_run;
    if (has_whole_runs && before_.window.duration > 0 && after_.window.duration > 0) {
      const double ratio = before_.window.duration / after_.window.duration;
      out_.line(fmt::format("The new run is {:.2f}x {}.", std::max(ratio, 1 / ratio),
                            ratio >= 1 ? "as fast" : "as long"),
                Ink::strong);
    }
    if (has_whole_runs && !has_seconds())
      out_.paragraph("The missed instants may belong to any site, so no site's seconds are given.",
                     Ink::warning);
    if (is_parallel(base_) || is_parallel(changed_)) out_.paragraph("Shares are of the wall clock.");
    const std::vector<Change> changes = compare(base_, changed_);
    if (out_.style().unfolded) {
      print_rows("All sites", changes, changes.size());
    } else {
      print_rows("Your code", folded(changes, true), kOwnRows);
      print_rows("Libraries", folded(changes, false), kLibraryRows);
    }
    out_.line();
    out_.paragraph(std::ranges::any_of(changes, &Change::significant)
                       ? fmt::format("* more than sampling noise explains, allowing for the {} compared",
                                     counted(changes.size(), "site"))
                       : "Sampling noise can explain every change of share. More samples (record -n) show "
                         "smaller ones.");
    return out_.text();
  }

 private:
  bool has_seconds() const { return base_scale_ && new_scale_; }
  const Profile& profile_of(const Change& change) const { return change.new_site ? changed_ : base_; }
  static Id site_of(const Change& change) { return change.new_site ? *change.new_site : *change.base_site; }

  void print_side(std::string_view title, const Profile& profile, const Overview& overview) {
    std::string text =
        fmt::format("{}  {}: {} over {}", title, processes_text(profile.recording, overview.processes),
                    counted(profile.counted.size(), "sample"), duration_text(overview.window.duration));
    if (profile.counted.empty()) text = fmt::format("{}  no samples", title);
    if (!profile.selection.focus.empty()) text += ", focus " + share_text(profile.focus);
    if (overview.cut > 0) text += fmt::format(", {} cut", counted(overview.cut, "stack"));
    if (is_parallel(profile)) text += fmt::format(", {:.1f} threads at work", profile.wall->working);
    if (profile.instants < kFewInstants) text += "; the evidence is thin";
    out_.paragraph(text, Ink::strong);
    for (const auto& lines :
         {run_warnings(profile, overview), usage_lines(overview), note_lines(profile.recording.notes)}) {
      for (const HeaderLine& line : lines) {
        if (line.kind != HeaderLine::Kind::command) out_.paragraph(line.text, Ink::warning, title.size() + 2);
      }
    }
  }

  /// One row for each set of samples: the innermost own site, or the outermost library site that no own
  /// site stands for.
  std::vector<Change> folded(const std::vector<Change>& changes, bool own) const {
    const auto is_mine = [&](const Change& change) { return profile_of(change).sites[site_of(change)].mine; };
    std::map<std::size_t, const Change*> chosen;
    for (const Change& change : changes) {
      if (is_mine(change) || (!change.is_internal && !chosen.contains(change.sample_set)))
        chosen[change.sample_set] = &change;
    }
    std::vector<Change> rows;
    for (const Change& change : changes) {
      const bool is_everywhere = change.before.value == 1 && change.after.value == 1;
      const bool is_seen_enough = change.before.hits + change.after.hits > 1;
      const bool has_changed =
          std::abs(change.after.value - change.before.value) >= 0.01 || (own && has_seconds());
      if (chosen[change.sample_set] == &change && is_mine(change) == own && is_seen_enough && has_changed &&
          !is_everywhere) {
        rows.push_back(change);
      }
    }
    return rows;
  }

  void print_rows(const std::string& title, std::vector<Change> rows, std::size_t most) {
    if (rows.empty()) return;
    const std::size_t all = rows.size();
    rows.resize(std::min(all, out_.style().top.value_or(most)));
    const std::string heading =
        fmt::format("  base   new  change  {}", has_seconds() ? "  base s   new s  " : "");
    const std::size_t room = out_.style().width - std::min(heading.size(), out_.style().width / 2);
    std::vector<Id> base_sites;
    std::vector<Id> new_sites;
    for (const Change& change : rows) (change.new_site ? new_sites : base_sites).push_back(site_of(change));
    SiteColumns base_columns(base_, base_sites, room);
    SiteColumns new_columns(changed_, new_sites, room);
    base_columns.align_with(new_columns);

    out_.line();
    out_.line(title, Ink::strong);
    out_.line(heading + "site", Ink::faint);
    for (const Change& change : rows) {
      std::vector<TextLines::Span> spans = {
          {fmt::format("{:>5}%{:>5}%", points(change.before.value), points(change.after.value))},
          {fmt::format("{:>+7}{}  ", std::lround((change.after.value - change.before.value) * 100),
                       change.significant ? '*' : ' '),
           change.significant ? Ink::warning : Ink::plain}};
      if (has_seconds())
        spans.push_back({fmt::format("{:8.2f}{:8.2f}  ", change.before.seconds * *base_scale_,
                                     change.after.seconds * *new_scale_)});
      out_.line((change.new_site ? new_columns : base_columns).after(spans, site_of(change)));
      if (change.reverse_before.hits + change.reverse_after.hits > 0) {
        out_.line(
            fmt::format("{:>5}%{:>5}%{:{}}of which the reverse pass", points(change.reverse_before.value),
                        points(change.reverse_after.value), "", heading.size() - 10),
            Ink::faint);
      }
    }
    print_left_out(out_, heading.size(), all - rows.size());
    warn_of_newer_source(out_, base_, base_sites);
    warn_of_newer_source(out_, changed_, new_sites);
  }

  const Profile& base_;
  const Profile& changed_;
  Overview before_;
  Overview after_;
  std::optional<double> base_scale_, new_scale_;
  TextLines out_;
};

}  // namespace

std::string diff_text(const Profile& base, const Profile& changed, const TextStyle& style) {
  const Profile before = as_shown(base);
  const Profile after = as_shown(changed);
  if (before.wall.has_value() != after.wall.has_value()) return DiffView(base, changed, style).text();
  return DiffView(before, after, style).text();
}

}  // namespace stackshot
