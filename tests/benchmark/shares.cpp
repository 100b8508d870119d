#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/mixture.hpp"
#include "measure.hpp"

namespace stackshot::test {

void measure_shares(const Words& choice) {
  const auto chosen = [&](const Words& all) {
    Words some;
    std::ranges::copy_if(all, std::back_inserter(some),
                         [&](const std::string& one) { return std::ranges::count(choice, one) > 0; });
    return some.empty() ? all : some;
  };
  // At 1000 Hz the processors never fall idle between instants, which hides some faults.
  const bool is_slow = std::ranges::count(choice, "--slow") > 0;
  Words options = {"-n", "4000", "-r", is_slow ? "100" : "1000"};
  if (std::ranges::count(choice, "--no-stop") > 0) options.emplace_back("--no-stop");
  heading("Computing and an activity, by their own clock and as sampled (target: within 3 points)");
  for (const std::string& activity : chosen(kActivities)) {
    for (const std::string& language : chosen(kMixtureLanguages)) {
      for (const std::string& user : chosen(kSamplingUsers)) {
        const auto [computing, other] = sample_mixture(activity, language, user, options);
        const double error =
            std::max(std::abs(computing.sampled - computing.truth), std::abs(other.sampled - other.truth));
        row(fmt::format("{}, {}, {}", activity, language, user),
            fmt::format("{:.1f}% and {:.1f}% as {:.1f}% and {:.1f}%: {}", computing.truth * 100,
                        other.truth * 100, computing.sampled * 100, other.sampled * 100,
                        error <= 0.03 ? "met" : "MISSED"));
      }
    }
  }
}

}  // namespace stackshot::test
