// Costs that no single row shows, because each of many sites pays a little.

#include <algorithm>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/costs.hpp"

namespace stackshot {
namespace {

std::optional<ScreenRow> thin_cost(const Profile& profile, const CostKind& kind) {
  const CostFunctions cost(profile, kind);
  std::vector<Id> traces;
  Tally<Id> payers;
  Tally<std::string> functions;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const auto payment = cost.payment_on(profile.path_of(profile.traces[trace]));
    if (!payment) continue;
    traces.push_back(trace);
    payers.add(payment->payer, trace);
    functions.add(profile.names[payment->function].plain, trace);
  }
  if (traces.empty()) return std::nullopt;
  ScreenRow row = labelled_row(kind.label, profile.share_of(traces), traces);
  const auto sites = payers.ranked(profile);
  // Where one site pays half of the cost, its own row tells the story.
  if (part_of_matched(profile, row.share) < 1 - kNearlyAll || 2 * sites[0].share.seconds >= row.share.seconds)
    return std::nullopt;
  row.site_count = sites.size();
  for (const auto& function : functions.ranked(profile))
    row.calls.push_back({{function.key, function.share, function.traces}});
  return row;
}

}  // namespace

CostFunctions::CostFunctions(const Profile& profile, const CostKind& kind) : profile_(profile) {
  for (const FunctionName& name : profile.names) is_of_kind_.push_back(kind.functions.matches(name.plain));
  if (std::ranges::find(is_of_kind_, true) == is_of_kind_.end()) is_of_kind_.clear();
}

std::optional<CostFunctions::Payment> CostFunctions::payment_on(const Path& path) const {
  const std::size_t depth = is_of_kind_.empty() ? 0 : library_depth(profile_, path);
  for (std::size_t index = depth; index-- > 0;) {
    const Id function = *profile_.sites[path.sites[index]].function;
    if (is_of_kind_[function])
      return Payment{path.sites[depth < path.sites.size() ? depth : std::min(index + 1, depth - 1)],
                     function};
  }
  return std::nullopt;
}

std::vector<ScreenRow> cost_kinds(const Profile& profile) {
  std::vector<ScreenRow> rows;
  for (const CostKind& kind : known_costs()) {
    if (auto row = thin_cost(profile, kind)) rows.push_back(std::move(*row));
  }
  Tally<OpenMpWait> waits;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const OpenMpWait wait = profile.path_of(profile.traces[trace]).wait;
    if (wait != OpenMpWait::none) waits.add(wait, trace);
  }
  for (const auto& wait : waits.ranked(profile)) {
    if (is_seen_enough(profile, wait.share)) {
      rows.push_back(labelled_row(std::string(to_string(wait.key)), wait.share, wait.traces));
    }
  }
  std::ranges::stable_sort(rows, {}, [](const ScreenRow& row) { return share_order(row.share); });
  return rows;
}

}  // namespace stackshot
