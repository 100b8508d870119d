#include "stackshot/analysis/profile/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace stackshot {

long long share_order(const Share& share) { return -std::llround(share.value * 1e9); }

std::vector<Row> rank_sites(const Profile& profile) {
  std::vector<Row> rows(profile.sites.size());
  std::vector<std::vector<Id>> innermost(rows.size());
  std::vector<std::size_t> depths(rows.size());  // On the first trace that has the site.
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const std::vector<Id>& sites = profile.path_of(profile.traces[trace]).sites;
    for (std::size_t depth = 0; depth < sites.size(); ++depth) {
      const Id site = sites[sites.size() - 1 - depth];
      std::vector<Id>& traces = rows[site].traces;
      if (traces.empty()) depths[site] = depth;
      if (traces.empty() || traces.back() != trace) traces.push_back(trace);
    }
    if (!sites.empty()) innermost[sites.front()].push_back(trace);
  }
  for (Id site = 0; site < rows.size(); ++site) {
    rows[site].site = site;
    rows[site].share = profile.share_of(rows[site].traces);
    rows[site].self = profile.share_of(innermost[site]);
  }
  std::erase_if(rows, [](const Row& row) { return row.traces.empty(); });
  std::ranges::sort(rows, {}, [&](const Row& row) {
    return std::tuple(share_order(row.share), row.traces.front(), depths[row.site]);
  });
  return rows;
}

void add_missing_rows(std::vector<Row>& rows, const Profile& profile, const std::vector<Row>& others) {
  std::vector<bool> is_there(profile.sites.size());
  for (const Row& row : rows) is_there[row.site] = true;
  for (const Row& other : others) {
    if (!is_there[other.site]) rows.push_back({other.site, profile.share_of(0, 0), profile.share_of(0, 0)});
  }
}

Share reverse_share(const Profile& profile, const std::vector<Id>& sites, const std::vector<Id>& traces) {
  std::vector<Id> reverse;
  for (const Id trace : traces) {
    if (std::ranges::any_of(profile.path_of(profile.traces[trace]).frames, [&](Id frame) {
          return profile.recording.frames[frame].role == FrameRole::reverse &&
                 std::ranges::binary_search(sites, profile.site_of_frame[frame]);
        })) {
      reverse.push_back(trace);
    }
  }
  return profile.share_of(reverse);
}

}  // namespace stackshot
