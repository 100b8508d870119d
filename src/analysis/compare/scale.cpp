#include "stackshot/analysis/compare/scale.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "distributions.hpp"

namespace stackshot {
namespace {

/// One run says nothing of how the next would differ. A few percent is usual, and more on a shared machine.
constexpr double kLeastRunNoise = 0.08;
/// A line with fewer samples than this, at all sizes together, may have an interval but is no finding.
constexpr std::size_t kLeastHitsOfChief = 10;

/// The variance of the logarithm of a run's seconds. Runs of one size show it, and so do runs that waited
/// for a processor for unequal parts of their time.
double noise_of_runs(const std::vector<Measured>& sides) {
  double squares = 0;
  double freedom = 0;
  std::vector<double> stretches;
  for (const Measured& side : sides) {
    squares += sum_of_squares(logarithms(side.runs.lengths()));
    freedom += double(side.runs.each.size()) - 1;
    for (const Run& run : side.runs.each) stretches.push_back(1 - run.queued);
  }
  return std::max(
      freedom > 0 ? squares / freedom : 0,
      kLeastRunNoise * kLeastRunNoise + sum_of_squares(logarithms(stretches)) / double(stretches.size() - 1));
}

class Fitter {
 public:
  explicit Fitter(const Scale& scale) : scale_(scale) {
    const double noise = noise_of_runs(scale.sides);
    for (std::size_t side = 0; side < scale.sizes.size(); ++side) {
      const std::vector<Run>& runs = scale.sides[side].runs.each;
      blank_.push_back({.size = scale.sizes[side], .noise = noise / double(runs.size())});
      for (const Run& run : runs) blank_.back().rate += run.observations / run.counted;
    }
  }

  Growth fit(const Presence& presence) const {
    Growth growth{.measurements = blank_};
    for (std::size_t side = 0; side < blank_.size(); ++side) {
      Measurement& one = growth.measurements[side];
      one.seconds = mean_of(scale_.sides[side].seconds_of(presence[side]));
      // The variance of the count is an estimate too, so it is given one more sample's worth.
      const double variance = scale_.sides[side].variance_of(presence[side]) * one.rate * one.rate + 1;
      one.rate *= std::max(one.seconds * one.rate / variance, 1.0);
      growth.hits += scale_.sides[side].profile.share_of(presence[side]).hits;
    }
    return fitted(std::move(growth));
  }

  /// A run's length is no estimate, so all its doubt is the machine's.
  Growth fit_whole() const {
    constexpr double kCountless = 1e9;
    Growth growth{.measurements = blank_};
    for (std::size_t side = 0; side < blank_.size(); ++side) {
      growth.measurements[side].seconds = scale_.sides[side].runs.mean_length();
      growth.measurements[side].rate = kCountless;
    }
    return fitted(std::move(growth));
  }

 private:
  Growth fitted(Growth growth) const {
    growth.trend = growth.power = fit_power(growth.measurements);
    if (growth.power.fit == Power::Fit::no_power) {
      const auto above = std::ranges::lower_bound(scale_.sizes, scale_.at.value_or(INFINITY));
      const auto second = growth.measurements.begin() +
                          std::clamp<std::ptrdiff_t>(above - scale_.sizes.begin(), 1, std::ssize(blank_) - 1);
      growth.trend = fit_power({second - 1, second + 1});
    }
    if (scale_.at && growth.trend.fit == Power::Fit::power) growth.prediction = growth.trend.at(*scale_.at);
    return growth;
  }

  const Scale& scale_;
  std::vector<Measurement> blank_;
};

/// The half-width of a prediction's interval, as a logarithm.
double reach_of(const Prediction& prediction) { return std::log(prediction.high / prediction.low) / 2; }

/// A sum of powers is no power, so the run is predicted in parts: rows that share no sample, the largest
/// first, and what those leave.
std::vector<Prediction> predict_parts(const Scale& scale, const Fitter& fitter,
                                      const std::vector<Presence>& presence) {
  std::vector<std::vector<bool>> is_taken;
  is_taken.reserve(scale.sides.size());
  for (const Measured& side : scale.sides) is_taken.emplace_back(side.profile.traces.size());
  std::vector<Prediction> parts;
  for (const Growth& growth : scale.growths) {
    bool is_apart = growth.prediction && growth.fold.has_row;
    for (std::size_t side = 0; is_apart && side < is_taken.size(); ++side)
      is_apart = std::ranges::none_of(presence[growth.line][side],
                                      [&](Id id) -> bool { return is_taken[side][id]; });
    if (!is_apart) continue;
    parts.push_back(*growth.prediction);
    for (std::size_t side = 0; side < is_taken.size(); ++side) {
      for (const Id trace : presence[growth.line][side]) is_taken[side][trace] = true;
    }
  }
  Presence left(is_taken.size());
  for (std::size_t side = 0; side < is_taken.size(); ++side) {
    for (Id trace = 0; trace < is_taken[side].size(); ++trace) {
      if (!is_taken[side][trace]) left[side].push_back(trace);
    }
  }
  const Growth rest = fitter.fit(left);
  if (rest.prediction) parts.push_back(*rest.prediction);
  if (rest.prediction || rest.hits == 0) return parts;
  // Too few samples to tell: it keeps pace with the run, or is known to be faster or slower than that.
  const double pace = std::clamp(scale.whole.trend.exponent, rest.trend.low.value_or(-INFINITY),
                                 rest.trend.high.value_or(INFINITY));
  const double seconds = rest.trend.pivot_seconds * std::pow(*scale.at / rest.trend.pivot_size, pace);
  const double factor =
      std::exp(std::hypot(std::log(*scale.at / rest.trend.pivot_size), rest.trend.pivot_reach));
  if (seconds > 0) parts.push_back({seconds, seconds / factor, seconds * factor});
  return parts;
}

void predict_shares(Scale& scale, const std::vector<Prediction>& parts) {
  double total = 0;
  double squares = 0;
  const auto square_of = [](const Prediction& part) { return std::pow(part.seconds * reach_of(part), 2); };
  for (const Prediction& part : parts) {
    total += part.seconds;
    squares += square_of(part);
  }
  if (total <= 0) return;
  const double factor = std::exp(std::sqrt(squares) / total);
  scale.whole.prediction = {total, total / factor, total * factor};
  for (Growth& growth : scale.growths) {
    if (!growth.prediction) continue;
    const double own = growth.prediction->seconds;
    const double rest = total - own;
    growth.share = std::min(own / total, 1.0);
    growth.share_interval = {growth.share, growth.share};
    if (rest <= total * 1e-9) continue;
    const double reach_of_rest = std::sqrt(std::max(squares - square_of(*growth.prediction), 0.0)) / rest;
    const double odds = std::exp(std::hypot(reach_of(*growth.prediction), reach_of_rest));
    growth.share_interval = {own / (own + rest * odds), own / (own + rest / odds)};
  }
}

/// What a line surely comes to: seconds at `at`, or else an exponent.
double least_of(const Scale& scale, const Growth& growth) {
  if (!scale.at) return growth.trend.low.value_or(-INFINITY);
  return growth.hits > 0 ? growth.trend.at(*scale.at).low : 0;
}

std::optional<std::size_t> find_chief_growth(const Scale& scale) {
  std::optional<std::size_t> chief;
  for (std::size_t index = 0; index < scale.growths.size(); ++index) {
    const Growth& growth = scale.growths[index];
    if (!growth.fold.has_row || growth.hits < kLeastHitsOfChief || !growth.trend.low) continue;
    if (!chief || least_of(scale, growth) > least_of(scale, scale.growths[*chief])) chief = index;
  }
  return chief;
}

/// The run gets shorter as the size grows, or each size is its number of ranks or of threads at work.
bool counts_workers(const Scale& scale) {
  if (scale.whole.power.high.value_or(0) < 0) return true;
  for (std::size_t side = 0; side < scale.sizes.size(); ++side) {
    const Measured& measured = scale.sides[side];
    const Profile& profile = measured.profile;
    const double ranks = double(std::max<std::size_t>(profile.weight_by_rank.size(), 1));
    const double threads =
        profile.wall ? double(profile.wall->threads) / double(measured.runs.each.size()) : 1;
    // A main thread may work beside the others, or only wait for them.
    if (scale.sizes[side] != ranks && threads != scale.sizes[side] && threads != scale.sizes[side] + 1)
      return false;
  }
  return true;
}

}  // namespace

Profiles Scale::profiles() const {
  Profiles profiles;
  for (const Measured& side : sides) profiles.push_back(&side.profile);
  return profiles;
}

Scale find_scale(std::vector<double> sizes, std::vector<Measured> sides, std::optional<double> at) {
  Scale scale{std::move(sizes), at, std::move(sides)};
  scale.lines = match_lines(scale.profiles());
  const std::vector<Presence> presence = find_presence(scale.profiles(), scale.lines);
  const std::vector<Fold> folds = fold_lines(scale.profiles(), scale.lines, presence);
  const Fitter fitter(scale);
  scale.whole = fitter.fit_whole();
  scale.counts_workers = counts_workers(scale);
  for (Id line = 0; line < scale.lines.size(); ++line) {
    Growth growth = fitter.fit(presence[line]);
    growth.line = line;
    growth.fold = folds[line];
    if (growth.hits > 0) scale.growths.push_back(std::move(growth));
  }
  std::ranges::stable_sort(scale.growths, std::greater(), [&](const Growth& growth) {
    return std::tuple(growth.prediction.has_value(),
                      growth.prediction ? growth.prediction->seconds : least_of(scale, growth),
                      growth.fold.has_row, growth.hits);
  });
  if (at) predict_shares(scale, predict_parts(scale, fitter, presence));
  scale.chief = find_chief_growth(scale);
  return scale;
}

}  // namespace stackshot
