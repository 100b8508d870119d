#include "stackshot/analysis/profile/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace stackshot {

Interval wilson_interval(double share, double observations) {
  constexpr double kZ = 1.959963984540054;
  if (!(observations > 0)) return {};
  const double pull = kZ * kZ / observations;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = kZ * std::sqrt((share * (1 - share) + pull / 4) / observations) / (1 + pull);
  return {std::clamp(centre - reach, 0.0, share), std::clamp(centre + reach, share, 1.0)};
}

// The pooled two-proportion test with a continuity correction, which keeps it cautious at 20 samples.
double chance_of_difference(double first_share, double first_observations, double second_share,
                            double second_observations) {
  if (!(first_observations > 0 && second_observations > 0)) return 1;
  const double pooled = (first_share * first_observations + second_share * second_observations) /
                        (first_observations + second_observations);
  const double steps = 1 / first_observations + 1 / second_observations;
  const double gap = std::abs(first_share - second_share) - steps / 2;
  if (gap <= 0) return 1;
  return std::erfc(gap / std::sqrt(2 * pooled * (1 - pooled) * steps));
}

}  // namespace stackshot
