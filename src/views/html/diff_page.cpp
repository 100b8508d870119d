#include "stackshot/views/html/diff_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/assets.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kDiffRows = 40;
constexpr std::size_t kDeepestBox = 100;
constexpr double kNarrowestBox = 0.002;

std::string line_label(const LineName& name) {
  return xml_text(
      clip(name.function.empty() ? name.place : fmt::format("{} {}", name.place, name.function), 400));
}

/// Both sides' stacks in one tree of lines. A box is as wide as its two times together, so what is gone and
/// what is new both show.
class ChangeTree {
 public:
  explicit ChangeTree(const Diff& diff) : diff_(diff), is_changed_(diff.lines.size()) {
    for (const Change& change : diff.changes) is_changed_[change.line] = change.is_changed;
    add(0, diff.base);
    add(1, diff.changed);
  }

  std::string html() const { return boxes_under(0); }

 private:
  struct Box {
    std::array<double, 2> amounts{};
    std::map<Id, std::size_t> children;  // By line.

    double width() const { return amounts[0] + amounts[1]; }
  };

  void add(std::size_t side, const Measured& measured) {
    const Profile& profile = measured.profile;
    std::vector<std::optional<Id>> line_of_site(profile.sites.size());
    for (Id line = 0; line < diff_.lines.size(); ++line) {
      for (const Id site : diff_.lines[line].sites[side]) {
        if (!is_startup(profile, profile.sites[site])) line_of_site[site] = line;
      }
    }
    for (Id trace = 0; trace < profile.traces.size(); ++trace) {
      const std::vector<Id>& sites = profile.path_of(profile.traces[trace]).sites;
      std::vector<Id> lines;
      for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
        if (line_of_site[*site]) lines.push_back(*line_of_site[*site]);
      }
      lines = without_repeats(std::move(lines));
      lines.resize(std::min(lines.size(), kDeepestBox));
      const double amount = diff_.in_seconds() ? mean_of(measured.seconds_of({trace}))
                                               : profile.share_of(std::vector{trace}).value;
      std::size_t box = 0;
      boxes_[box].amounts.at(side) += amount;
      for (const Id line : lines) {
        box = boxes_[box].children.try_emplace(line, boxes_.size()).first->second;
        boxes_.resize(std::max(boxes_.size(), box + 1));
        boxes_[box].amounts.at(side) += amount;
      }
    }
  }

  std::string boxes_under(std::size_t parent) const {
    std::vector<std::pair<Id, std::size_t>> children(boxes_[parent].children.begin(),
                                                     boxes_[parent].children.end());
    std::ranges::stable_sort(children, std::greater(),
                             [&](const auto& child) { return boxes_[child.second].width(); });
    std::string text;
    for (const auto& [line, index] : children) {
      const Box& box = boxes_[index];
      if (box.width() <= kNarrowestBox * boxes_[0].width()) break;
      const double change = box.amounts[1] - box.amounts[0];
      text += fmt::format(R"(<div style="width:{:.3f}%"><span class="{}" style="--shade:{:.0f}%" )"
                          R"(title="{}&#10;{} to {}: {}">{}</span>{}</div>)",
                          100 * box.width() / boxes_[parent].width(),
                          !is_changed_[line] ? "same"
                          : change > 0       ? "slower"
                                             : "faster",
                          15 + 60 * std::abs(change) / box.width(), label(line),
                          diff_amount(diff_, box.amounts[0]), diff_amount(diff_, box.amounts[1]),
                          diff_amount(diff_, change, true), label(line), boxes_under(index));
    }
    return text.empty() ? "" : fmt::format(R"(<div class="level">{}</div>)", text);
  }

  std::string label(Id line) const { return line_label(name_line(diff_.profiles(), diff_.lines[line])); }

  const Diff& diff_;
  std::vector<bool> is_changed_;  // By line.
  std::vector<Box> boxes_{1};
};

std::string change_rows(const Diff& diff, const std::vector<const Change*>& changes, const char* title) {
  std::string text = changes.empty() ? "" : fmt::format("<tr><th colspan=\"5\">{}</th></tr>\n", title);
  for (const Change* change : changes) {
    const LineName name = name_line(diff.profiles(), diff.lines[change->line]);
    text += fmt::format(
        R"(<tr><td>{}<code>{}</code></td><td class="number">{}</td><td class="number">{}</td>)"
        R"(<td class="number {}">{}</td><td class="number optional faint">±{}</td></tr>{})",
        line_label(name), xml_text(clip(name.source, 400)), diff_amount(diff, change->before),
        diff_amount(diff, change->after),
        !change->is_changed    ? ""
        : change->amount() > 0 ? "slower"
                               : "faster",
        diff_amount(diff, change->amount(), true), diff_amount(diff, change->margin, true).substr(1), '\n');
  }
  return text;
}

}  // namespace

std::string diff_html(const Diff& diff, const TextStyle& style) {
  std::string rows;
  std::size_t room = style.top.value_or(style.unfolded ? diff.changes.size() : kDiffRows);
  for (const bool changed : {true, false}) {
    std::vector<const Change*> changes = diff_rows(diff, changed, style.unfolded);
    changes.resize(std::min(changes.size(), room));
    room -= changes.size();
    rows += change_rows(diff, changes, changed ? "Changed" : "No change that noise cannot explain");
  }
  std::string sides;
  const std::string lines = diff_sides(diff);
  for (const std::string_view line : split_lines(lines)) sides += xml_text(line) + '\n';
  return fill(asset("diff/page.html"),
              {{"STYLE", fmt::format("{}{}{}", asset("report/theme.css"), asset("report/index.css"),
                                     asset("diff/diff.css"))},
               {"FINDING", xml_text(printable(diff_sentence(diff)))},
               {"SIDES", sides},
               {"UNIT", diff.in_seconds() ? "seconds" : "share"},
               {"FLAMES", ChangeTree(diff).html()},
               {"ROWS", rows}});
}

}  // namespace stackshot
