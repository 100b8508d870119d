#pragma once

#include <cstddef>

namespace stackshot {

/// Below this many instants a report says that its evidence is thin.
inline constexpr std::size_t kFewInstants = 20;

struct Interval {
  double low = 0;
  double high = 1;
};

/// Wilson's 95% interval for a share that was seen in `observations` independent looks.
Interval wilson_interval(double share, double observations);

/// The chance that noise alone puts two measurements of one share at least this far apart.
double chance_of_difference(double first_share, double first_observations, double second_share,
                            double second_observations);

}  // namespace stackshot
