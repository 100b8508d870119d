#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "stackshot/analysis/diagnosis/diagnosis.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {

std::string_view to_string(FindingKind kind) {
  constexpr std::array kNames = {"cost",         "unoptimized",        "bound",    "oversubscribed",
                                 "serial",       "imbalance",          "hang",     "deadlock",
                                 "slow-library", "garbage-collection", "swapping", "known-cause"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<Finding> choose_findings(const Profile& profile, const Overview& overview, const Places& places,
                                     const ChosenRows& table, const Speedups& speedups) {
  constexpr std::size_t kMostFindings = 3;
  std::vector<Finding> findings = diagnose(profile, overview);
  const bool is_stuck = std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.kind == FindingKind::hang || finding.kind == FindingKind::deadlock;
  });
  if (!is_stuck)
    std::ranges::move(cost_findings(profile, places, table, speedups), std::back_inserter(findings));
  std::ranges::stable_sort(findings, {},
                           [](const Finding& finding) { return -std::llround(finding.gain * 1e9); });
  if (findings.size() <= kMostFindings) return findings;
  // However much else is wrong, the line to change is named.
  const auto last = findings.begin() + kMostFindings - 1;
  const auto cost = std::ranges::find(findings, FindingKind::cost, &Finding::kind);
  if (cost != findings.end() && cost > last) std::iter_swap(last, cost);
  findings.erase(last + 1, findings.end());
  return findings;
}

std::vector<Finding> findings_of(const Profile& profile, const Overview& overview) {
  if (profile.selection.by != RankBy::site || profile.selection.owner) return {};
  const Places places(profile);
  return choose_findings(profile, overview, places, choose_rows(places.stacks(), places.classes(), kLeastRow),
                         Speedups(profile, overview));
}

}  // namespace stackshot
