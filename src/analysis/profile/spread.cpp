// How a share differs between ranks, and whether sampling alone would make it differ so.

#include <algorithm>
#include <cmath>

#include "stackshot/analysis/profile/ranking.hpp"

namespace stackshot {
namespace {

/// At most this often, a row has an outlier though all ranks are alike.
constexpr double kFalseOutlier = 0.001;
/// Ranks are uneven where their variance is this many times that of sampling,
constexpr double kUnevenVariance = 1.25;
/// and the excess is this many standard errors.
constexpr double kUnevenErrors = 4;

/// By Chernoff's bound, n looks stray from `mean` as far as `share` with a chance below exp(-n * this).
double divergence(double share, double mean) {
  const auto term = [](double seen, double expected) {
    return seen > 0 ? seen * std::log(seen / expected) : 0;
  };
  return term(share, mean) + term(1 - share, 1 - mean);
}

void compare_with_noise(const Profile& profile, const std::vector<double>& shares, Spread& spread) {
  double hits = 0;
  double looks = 0;
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    hits += shares[rank] * profile.weight_by_rank[rank].observations;
    looks += profile.weight_by_rank[rank].observations;
  }
  const double mean = hits / looks;
  const double variance = mean * (1 - mean);
  if (!(variance > 1e-12)) return;
  const auto ranks = double(shares.size());
  const double bar = std::log(2 * ranks / kFalseOutlier);
  double squares = 0;
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    const double observations = profile.weight_by_rank[rank].observations;
    const double square = observations * (shares[rank] - mean) * (shares[rank] - mean) / variance;
    squares += square;
    // The square is never the smaller of the two, and spares nearly all the logarithms.
    if (square > bar && observations * divergence(shares[rank], mean) > bar) ++spread.outliers;
  }
  // That of Pearson's statistic, which grows where a rank expects few hits.
  const double error = std::sqrt(ranks * (2 + ranks / (looks * variance)));
  spread.is_uneven = squares > std::max(kUnevenVariance * ranks, ranks + kUnevenErrors * error);
}

Spread spread_of_shares(const Profile& profile, std::vector<double> shares) {
  const auto rank_at = [&](auto share) {
    return profile.weight_by_rank[std::size_t(share - shares.begin())].rank;
  };
  const auto least = std::ranges::min_element(shares);
  const auto most = std::ranges::max_element(shares);
  Spread spread{.least = *least,
                .most = *most,
                .least_rank = rank_at(least),
                .most_rank = rank_at(most),
                .ranks = shares.size()};
  compare_with_noise(profile, shares, spread);

  // Most sites are on few ranks.
  const std::size_t zeros = std::erase(shares, 0.0);
  const auto nth = [&](std::size_t place) {
    if (place < zeros) return 0.0;
    std::ranges::nth_element(shares, shares.begin() + std::ptrdiff_t(place - zeros));
    return shares[place - zeros];
  };
  spread.median = (nth(spread.ranks / 2) + nth((spread.ranks - 1) / 2)) / 2;
  spread.low = nth(spread.ranks / 20);
  spread.high = nth(spread.ranks - 1 - spread.ranks / 20);
  return spread;
}

}  // namespace

std::vector<double> shares_by_rank(const Profile& profile, const std::vector<Id>& samples) {
  std::vector<double> shares(profile.weight_by_rank.size());
  for (const Id sample : samples) {
    if (const std::optional<Id> rank = profile.rank_of_thread[profile.recording.samples[sample].thread])
      shares[*rank] += profile.thread_time_of(sample);
  }
  for (std::size_t rank = 0; rank < shares.size(); ++rank)
    shares[rank] = std::min(shares[rank] / profile.weight_by_rank[rank].weight, 1.0);
  return shares;
}

std::optional<Spread> spread_over_ranks(const Profile& profile, const std::vector<Id>& traces) {
  if (profile.weight_by_rank.size() < 2) return std::nullopt;
  return spread_of_samples(profile, profile.samples_of(traces));
}

std::optional<Spread> spread_of_samples(const Profile& profile, const std::vector<Id>& samples) {
  if (profile.weight_by_rank.size() < 2) return std::nullopt;
  return spread_of_shares(profile, shares_by_rank(profile, samples));
}

}  // namespace stackshot
