#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "parts.hpp"
#include "stackshot/analysis/query/neighbours.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {

namespace {

void print_values(TextLines& out, const std::vector<CommonValues>& arguments) {
  if (!arguments.empty()) out.line("Its commonest arguments, with their numbers of samples", Ink::strong);
  for (const auto& [name, values] : arguments) {
    const std::size_t shown =
        std::min(values.size(), out.style().top.value_or(out.style().unfolded ? values.size() : kMostListed));
    std::vector<std::string> texts;
    texts.reserve(shown);
    for (std::size_t index = 0; index < shown; ++index)
      texts.push_back(
          fmt::format("{} in {}", arguments_text({values[index].argument}), values[index].samples));
    if (shown < values.size()) texts.push_back(counted(values.size() - shown, "other value"));
    out.paragraph(joined(texts, ", "), Ink::plain, 2);
  }
}

}  // namespace

std::string callers_text(const Profile& given, const SiteGroup& target, const TextStyle& style) {
  const Profile profile = as_shown(given);
  constexpr std::size_t kDefaultRows = 8;
  Neighbours neighbours = find_neighbours(profile, target);
  const Waiting waiting(profile);
  const Neighbours waiters = waiting.profile ? find_neighbours(*waiting.profile, target) : Neighbours();
  const bool has_waiting = waiters.share.hits > 0;
  const std::array sections = {std::pair("Reached from your code", &Neighbours::own_callers),
                               std::pair("Called from", &Neighbours::callers),
                               std::pair("Its lines", &Neighbours::lines),
                               std::pair("Leads to", &Neighbours::callees)};
  for (const auto& [title, rows] : sections) add_missing_rows(neighbours.*rows, profile, waiters.*rows);
  if (!style.unfolded)
    std::erase_if(neighbours.lines, [&](const Row& row) { return !profile.sites[row.site].mine; });
  const auto shown = [&](const std::vector<Row>& rows) {
    return std::min(rows.size(), style.top.value_or(style.unfolded ? rows.size() : kDefaultRows));
  };
  std::vector<Id> sites;
  for (const auto& [title, rows] : sections) {
    for (std::size_t index = 0; index < shown(neighbours.*rows); ++index)
      sites.push_back((neighbours.*rows)[index].site);
  }
  const std::size_t indent = kShareHeading.size() + 1 + (has_waiting ? Waiting::kHeading.size() + 1 : 0);
  const SiteColumns site_columns(profile, sites, style.width - indent);

  TextLines out(style, style.spill);
  out.paragraph(fmt::format("{}: {}{}, on {} of {} and innermost on {}", target.label,
                            share_text(neighbours.share), of_what(profile), neighbours.share.hits,
                            counted(profile.counted.size(), "sample"), neighbours.self.hits),
                Ink::strong);
  if (target.kind == SiteGroup::Kind::line) {
    out.line(SiteColumns(profile, {}, style.width - 2).after({{"  "}}, target.sites[0]));
    if (target.sites.size() > 1) {
      out.line(fmt::format("  and the same line in {}", counted(target.sites.size() - 1, "other function")),
               Ink::faint);
    }
  }
  if (has_waiting) {
    out.paragraph(waiting.sentence(waiters.share));
  } else if (neighbours.share.hits == 0 && !samples_on(profile, target, profile.listed).empty()) {
    out.paragraph(std::string(kOnlyDozes));
  }
  bool is_first = true;
  for (const auto& [title, member] : sections) {
    const std::vector<Row>& rows = neighbours.*member;
    if (rows.empty()) continue;
    if (is_first) out.line();
    out.line(title, Ink::strong);
    if (std::exchange(is_first, false))
      out.line(fmt::format("{}{} site", share_heading(profile),
                           has_waiting ? std::string(Waiting::kHeading) + " " : ""),
               Ink::faint);
    std::map<Id, Share> waits;
    for (const Row& row : waiters.*member) waits[row.site] = row.share;
    for (const Row& row : std::span(rows).first(shown(rows))) {
      const std::string beside = has_waiting ? waiting.column(waits[row.site]) + "  " : " ";
      out.line(site_columns.after({{share_columns(row.share) + beside}}, row.site));
    }
    print_left_out(out, indent, rows.size() - shown(rows));
  }
  print_values(out,
               common_values(neighbours.share.hits == 0 && has_waiting ? *waiting.profile : profile, target));
  sites.insert(sites.end(), target.sites.begin(), target.sites.end());
  warn_of_newer_source(out, profile, sites);
  return out.text();
}

}  // namespace stackshot
