#pragma once

// Fitting sampled seconds to a power of a size.

#include <cstdint>
#include <optional>
#include <vector>

namespace stackshot {

/// What is known of a line at one size.
struct Measurement {
  double size = 0;
  double seconds = 0;
  double rate = 0;   // The independent samples a second that would measure it as well as ours do.
  double noise = 0;  // The variance, from the machine, of the logarithm of its seconds.
};

/// Seconds, and their 95% interval.
struct Prediction {
  double seconds = 0;
  double low = 0;
  double high = 0;
};

struct Power {
  enum class Fit : std::uint8_t {
    power,
    no_power,     // The seconds lie further from the best power than noise explains.
    cannot_tell,  // The interval holds both n and n^3, or is as wide.
  };

  Fit fit = Fit::cannot_tell;
  double exponent = 0;
  std::optional<double> low, high;  // Its 95% interval. Nothing for an end that the samples leave open.

  // The fitted line turns about this point as the exponent changes.
  double pivot_size = 1;
  double pivot_seconds = 0;
  double pivot_reach = 0;  // Of the interval there, as a logarithm.

  /// An open end of the interval gives 0 or infinity.
  Prediction at(double size) const;
};

/// Takes at least two sizes, in ascending order.
Power fit_power(const std::vector<Measurement>& measurements);

/// The 95% interval of one size's seconds.
Prediction interval_of(const Measurement& measurement);

}  // namespace stackshot
