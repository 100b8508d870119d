#include <fmt/core.h>

#include "stackshot/analysis/ranking.hpp"
#include "stackshot/views/text.hpp"

namespace stackshot {

std::string report_text(const Profile& profile, const TextStyle& style, const std::string& /*arguments*/) {
  Page page(style);
  page.line(counted(profile.counted.size(), "sample"), Ink::strong);
  for (const Row& row : rank_sites(profile)) {
    if (page.height() > style.top.value_or(style.unfolded ? SIZE_MAX : 40)) break;
    const Site& site = profile.sites[row.site];
    page.line(fmt::format("{} {} {}  {}", share_columns(row.share), profile.place_of(site),
                          profile.name_of(site), profile.source_of(site)),
              Ink::plain);
  }
  return page.text();
}

}  // namespace stackshot
