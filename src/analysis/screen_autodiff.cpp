// Stan's reverse pass runs after the model's code has returned, so its stacks hold no model line. What
// they do show is the operator that left each step on the autodiff stack.

#include <re2/re2.h>

#include <algorithm>

#include "screen_parts.hpp"
#include "tally.hpp"

namespace stackshot {
namespace {

/// The operator that a function is the reverse step of, or nothing.
std::string operator_of(const Profile& profile, Id function) {
  // A lambda in the operator, the class that holds such a lambda, and a class written for one operator.
  static const RE2 lambda(R"(^stan::math::(?:internal::)?(?:\w+::)*?(operator\W{1,2}|\w+)::\{lambda)");
  static const RE2 holder(
      R"(callback_vari<(?:[^:]*, |Eigen::\w+<[^<>]*>, )?stan::math::(?:internal::)?(operator[-+*/]=?|\w+))");
  static const RE2 vari(R"(^stan::math::(?:internal::)?(\w+?)(?:_[vd]+)?_vari\w*::chain)");
  static const std::map<std::string, std::string> stan_names = {
      {"operator+", "add"},
      {"operator-", "subtract"},
      {"operator*", "multiply"},
      {"operator/", "divide"},
      {"operator+=", "add"},
      {"operator-=", "subtract"},
      {"update_adjoints", "distributions (_lpdf, _lpmf)"},
      {"partials_propagator", "distributions (_lpdf, _lpmf)"}};
  const std::string& plain = profile.names[function].plain;
  std::string name;
  if (plain.find("callback_vari::") != std::string::npos) {
    RE2::PartialMatch(profile.recording.functions[function].name, holder, &name);
  } else if (!RE2::PartialMatch(plain, lambda, &name)) {
    RE2::PartialMatch(plain, vari, &name);
  }
  const auto known = stan_names.find(name);
  return known == stan_names.end() ? name : known->second;
}

}  // namespace

std::vector<Id> fold_reverse_pass(const Profile& profile, Screen& screen) {
  const auto is_grad = [&](Id site) {
    return profile.names[*profile.sites[site].function].plain == "stan::math::grad";
  };
  std::vector<Id> traces;
  Tally<std::string> operators;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const std::vector<Id>& sites = profile.path_of(profile.traces[trace]).sites;
    auto site = std::ranges::find_if(sites, is_grad);
    if (site == sites.end()) continue;
    std::string name = site == sites.begin() ? "(the loop over the autodiff stack)" : "";
    while (name.empty() && site != sites.begin())
      name = operator_of(profile, *profile.sites[*--site].function);
    traces.push_back(trace);
    operators.add(name.empty() ? "(other)" : name, trace);
  }
  screen.reverse_pass = profile.share_of(traces);
  for (const auto& entry : operators.ranked(profile)) {
    if (is_evidence(profile, entry.share)) {
      screen.operators.push_back({.label = entry.key, .share = entry.share, .traces = entry.traces});
    }
  }
  return traces;
}

}  // namespace stackshot
