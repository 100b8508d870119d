#include "harness/mixture.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <sstream>

#include "harness/scripts.hpp"
#include "harness/user.hpp"

namespace stackshot::test {
namespace {

/// The time of day, and the seconds of computing and of the activity until then.
using MixtureTotals = std::array<double, 3>;

/// Those of the first line from a time on, or of the last.
MixtureTotals totals_at(const std::string& log, double time) {
  std::istringstream lines(log);
  MixtureTotals totals{};
  for (MixtureTotals next{}; totals[0] < time && lines >> next[0] >> next[1] >> next[2];) totals = next;
  return totals;
}

double wall_share_of(const Sampled& sampled, const std::string& function) {
  std::map<std::uint32_t, double> instants;
  double seconds = 0;
  for (const SeenSample& one : sampled.samples) {
    instants[one.sample.instant] = one.sample.weight;
    const auto is_it = [&](const SeenFrame& frame) {
      return frame.file.find("mixture.") != std::string::npos &&
             (frame.function == function || frame.function.ends_with("::" + function));
    };
    if (std::ranges::any_of(one.frames, is_it)) seconds += one.sample.weight;
  }
  double all = 0;
  for (const auto& [instant, weight] : instants) all += weight;
  return seconds / all;
}

}  // namespace

MixtureShares sample_mixture(const std::string& activity, const std::string& language,
                             const std::string& user, const Words& options) {
  const User who(user == "user");
  Target target(language == "C" ? who.command(target_path("mixture"), {activity})
                                : who.as_user({python3(), who.reachable(script("mixture.py")), activity}),
                {who.folder()});
  const Sampled sampled =
      who.sample(target, options, user == "no-perf" ? Words{target_path("guarded"), "no-perf"} : Words{});
  target.signal(SIGUSR1);
  const std::string log = target.verdict();
  const MixtureTotals first = totals_at(log, sampled.window().started);
  const MixtureTotals last = totals_at(log, sampled.window().started + sampled.window().duration);
  const auto share = [&](std::size_t column) {
    return (last.at(column) - first.at(column)) / (last[0] - first[0]);
  };
  return {{share(1), wall_share_of(sampled, "compute")}, {share(2), wall_share_of(sampled, "activity")}};
}

}  // namespace stackshot::test
