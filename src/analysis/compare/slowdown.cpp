#include "stackshot/analysis/compare/slowdown.hpp"

#include <algorithm>
#include <cmath>

#include "distributions.hpp"
#include "stackshot/analysis/compare/runs.hpp"

namespace stackshot {
namespace {

/// Half of the 1 in 100 that a guard may fail by chance, since it has two ways to.
constexpr double kChanceOfFalseSlowdown = 0.005;
/// To start a program, and to notice its end, takes a time that varies by this many seconds.
constexpr double kStartingJitter = 0.05;

}  // namespace

Slowdown find_slowdown(const std::vector<double>& base, const std::vector<double>& changed) {
  Slowdown slowdown{.ratio = mean_of(changed) / mean_of(base),
                    .fastest_new = std::ranges::min(changed),
                    .slowest_base = std::ranges::max(base)};
  const double freedom = double(base.size() + changed.size()) - 2;
  if (freedom == 0) return slowdown;
  // A machine's noise multiplies a run's time, so Student's test is of the logarithms.
  const std::vector<double> before = logarithms(base);
  const std::vector<double> after = logarithms(changed);
  const double variance = (sum_of_squares(before) + sum_of_squares(after)) / freedom;
  const double reach = student_bound(freedom, kChanceOfFalseSlowdown) *
                       std::sqrt(variance * (1 / double(before.size()) + 1 / double(after.size())));
  const double centre = mean_of(after) - mean_of(before);
  slowdown.low = std::min(std::exp(centre - reach), slowdown.ratio);
  slowdown.high = std::max(std::exp(centre + reach), slowdown.ratio);
  return slowdown;
}

Judgement judge(const Slowdown& slowdown, double limit) {
  if (slowdown.ratio <= 1 + limit + 1e-9) return Judgement::within_limit;
  const bool is_always_over = slowdown.fastest_new > slowdown.slowest_base * (1 + limit) &&
                              slowdown.fastest_new > slowdown.slowest_base + kStartingJitter;
  return is_always_over || slowdown.low > 1 ? Judgement::too_slow : Judgement::unproven;
}

}  // namespace stackshot
