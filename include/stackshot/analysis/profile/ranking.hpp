#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

struct Row {
  Id site = 0;
  Share share;
  Share self;              // Where the site is innermost.
  std::vector<Id> traces;  // Those that it is on, ascending. Profile::samples_of gives their samples.
};

/// Every site on a matched sample, counted once per sample, by decreasing share. Of equal shares, the
/// outer site comes first.
std::vector<Row> rank_sites(const Profile& profile);

/// Appends an empty row of this profile for each site that only `others`, of another weighing, has.
void add_missing_rows(std::vector<Row>& rows, const Profile& profile, const std::vector<Row>& others);

/// The part of these traces' share that is the reverse pass of a Stan line, which is any of `sites`
/// (ascending).
Share reverse_share(const Profile& profile, const std::vector<Id>& sites, const std::vector<Id>& traces);

/// How a share differs between MPI ranks. Each rank's share is of its own counted time.
struct Spread {
  double least = 0;
  double median = 0;
  double most = 0;
  int least_rank = 0;
  int most_rank = 0;
  std::size_t ranks = 0;
  double low = 0;            // Nine ranks in ten lie from here
  double high = 0;           // to here.
  std::size_t outliers = 0;  // Ranks further from the mean than sampling would put any of so many.
  bool is_uneven = false;    // Taken together, they differ by more than sampling explains.
};

/// Among this many ranks, the least and the most may be far apart by chance alone.
inline constexpr std::size_t kManyRanks = 32;

/// The share that these samples have of each entry of Profile::weight_by_rank.
std::vector<double> shares_by_rank(const Profile& profile, const std::vector<Id>& samples);

/// Nothing where fewer than two ranks are counted.
std::optional<Spread> spread_over_ranks(const Profile& profile, const std::vector<Id>& traces);
std::optional<Spread> spread_of_samples(const Profile& profile, const std::vector<Id>& samples);

/// Shares that differ only by rounding compare equal through this.
long long share_order(const Share& share);

}  // namespace stackshot
