// A line's samples at each size are counts whose mean is a power of the size. This is Poisson's regression,
// which unlike a fit to logarithms can use a size that has no sample. Each count is discounted so that its
// variance includes the machine's noise, and the interval is that of the profile likelihood.

#include "stackshot/analysis/compare/power.hpp"

#include <algorithm>
#include <cmath>

#include "distributions.hpp"

namespace stackshot {
namespace {

/// No program's exponent is beyond this, so an interval that reaches it is open.
constexpr double kMostExponent = 10;
constexpr double kWidestInterval = 2;
constexpr double kChanceOfFalseMisfit = 0.01;

/// Where a rising function passes 0, or the nearer end.
template <typename Function>
double zero_between(double low, double high, Function function) {
  for (int step = 0; step < 32; ++step) {
    const double middle = (low + high) / 2;
    (function(middle) < 0 ? low : high) = middle;
  }
  return (low + high) / 2;
}

class Counts {
 public:
  explicit Counts(const std::vector<Measurement>& measurements) {
    for (const Measurement& one : measurements) {
      const double discount = 1 / (1 + one.seconds * one.rate * one.noise);
      points_.push_back({std::log(one.size), one.seconds * one.rate * discount, one.rate * discount});
      total_ += points_.back().count;
      centre_ += points_.back().count * points_.back().x;
    }
    if (total_ > 0) centre_ /= total_;
    for (Point& point : points_) point.x -= centre_;
  }

  double total() const { return total_; }
  double central_size() const { return std::exp(centre_); }

  /// The seconds at the central size that fit best, given the exponent.
  double level(double exponent) const {
    double expected = 0;
    for (const Point& point : points_) expected += point.rate * std::exp(exponent * point.x);
    return total_ / expected;
  }

  /// It is 0 at the best exponent, where the expected counts have the same centre as the real ones.
  double lean(double exponent) const {
    double sum = 0;
    for (const Point& point : points_) sum += point.rate * std::exp(exponent * point.x) * point.x;
    return sum;
  }

  double deviance(double exponent) const {
    const double seconds = level(exponent);
    double sum = 0;
    for (const Point& point : points_) {
      if (point.count > 0)
        sum += point.count * (std::log(point.count / (point.rate * seconds)) - exponent * point.x);
    }
    return 2 * sum;
  }

 private:
  struct Point {
    double x = 0;  // The logarithm of its size over the central one.
    double count = 0;
    double rate = 0;
  };

  std::vector<Point> points_;
  double total_ = 0;
  double centre_ = 0;
};

}  // namespace

Power fit_power(const std::vector<Measurement>& measurements) {
  const Counts counts(measurements);
  if (counts.total() <= 0) return {};
  Power power{.exponent = zero_between(-kMostExponent, kMostExponent,
                                       [&](double exponent) { return counts.lean(exponent); }),
              .pivot_size = counts.central_size()};
  const double least = counts.deviance(power.exponent);
  const double freedom = double(measurements.size()) - 2;
  // Scatter beyond what is expected is a bend, or noise that we do not know of. Either widens the interval.
  const double allowed = kZ95 * kZ95 * (freedom > 0 ? std::max(least / freedom, 1.0) : 1);
  const auto excess = [&](double exponent) { return counts.deviance(exponent) - least - allowed; };
  if (excess(-kMostExponent) > 0)
    power.low =
        zero_between(-kMostExponent, power.exponent, [&](double exponent) { return -excess(exponent); });
  if (excess(kMostExponent) > 0) power.high = zero_between(power.exponent, kMostExponent, excess);
  power.pivot_seconds = counts.level(power.exponent);
  power.pivot_reach = std::sqrt(allowed / counts.total());
  if (freedom > 0 && least > chi_squared_bound(freedom, kChanceOfFalseMisfit)) {
    power.fit = Power::Fit::no_power;
  } else if (power.low && power.high && *power.high - *power.low <= kWidestInterval) {
    power.fit = Power::Fit::power;
  }
  return power;
}

Prediction Power::at(double size) const {
  const double distance = std::log(size / pivot_size);
  const double seconds = pivot_seconds * std::exp(exponent * distance);
  const auto reach = [&](const std::optional<double>& end) {
    return end ? std::exp(std::hypot((*end - exponent) * distance, pivot_reach)) : INFINITY;
  };
  return {seconds, seconds / reach(distance > 0 ? low : high), seconds * reach(distance > 0 ? high : low)};
}

Prediction interval_of(const Measurement& measurement) {
  const double discount = 1 / (1 + measurement.seconds * measurement.rate * measurement.noise);
  const double rate = measurement.rate * discount;
  if (rate <= 0) return {measurement.seconds, 0, INFINITY};
  const double count = measurement.seconds * rate;
  const double centre = count + kZ95 * kZ95 / 2;
  const double reach = kZ95 * std::sqrt(count + kZ95 * kZ95 / 4);
  return {measurement.seconds, std::max(centre - reach, 0.0) / rate, (centre + reach) / rate};
}

}  // namespace stackshot
