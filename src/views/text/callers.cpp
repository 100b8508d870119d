#include <fmt/format.h>

#include <algorithm>
#include <array>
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
    for (std::size_t index = 0; index < shown; ++index)
      texts.push_back(
          fmt::format("{} in {}", arguments_text({values[index].argument}), values[index].samples));
    if (shown < values.size()) texts.push_back(counted(values.size() - shown, "other value"));
    out.paragraph(joined(texts, ", "), Ink::plain, 2);
  }
}

}  // namespace

std::string callers_text(const Profile& given, const SiteGroup& target, const TextStyle& style) {
  const Profile profile = as_shown_for(given, target);
  constexpr std::size_t kDefaultRows = 8;
  Neighbours neighbours = find_neighbours(profile, target);
  if (!style.unfolded)
    std::erase_if(neighbours.lines, [&](const Row& row) { return !profile.sites[row.site].mine; });
  const std::array sections = {std::pair("Reached from your code", &neighbours.own_callers),
                               std::pair("Called from", &neighbours.callers),
                               std::pair("Its lines", &neighbours.lines),
                               std::pair("Leads to", &neighbours.callees)};
  const auto shown = [&](const std::vector<Row>& rows) {
    return std::min(rows.size(), style.top.value_or(style.unfolded ? rows.size() : kDefaultRows));
  };
  std::vector<Id> sites;
  for (const auto& [title, rows] : sections) {
    for (std::size_t index = 0; index < shown(*rows); ++index) sites.push_back((*rows)[index].site);
  }
  const std::size_t indent = kShareHeading.size() + 1;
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
  bool is_first = true;
  for (const auto& [title, rows] : sections) {
    if (rows->empty()) continue;
    if (is_first) out.line();
    out.line(title, Ink::strong);
    if (std::exchange(is_first, false)) out.line(fmt::format("{} site", share_heading(profile)), Ink::faint);
    for (std::size_t index = 0; index < shown(*rows); ++index) {
      out.line(site_columns.after({{share_columns((*rows)[index].share) + " "}}, (*rows)[index].site));
    }
    print_left_out(out, indent, rows->size() - shown(*rows));
  }
  print_values(out, common_values(profile, target));
  sites.insert(sites.end(), target.sites.begin(), target.sites.end());
  warn_of_newer_source(out, profile, sites);
  return out.text();
}

}  // namespace stackshot
