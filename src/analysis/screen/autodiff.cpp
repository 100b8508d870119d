// Stan's reverse pass runs after the model's code has returned, so its stacks hold no model line. What
// they do show is the operator that left each step on the autodiff stack.

#include <re2/re2.h>

#include <algorithm>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"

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
      {"cholesky_lambda", "cholesky_decompose"},
      {"unblocked_cholesky_lambda", "cholesky_decompose"},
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

/// What a stack in the reverse pass is working on, or nothing for any other stack.
std::optional<std::string> reverse_step(const Profile& profile, const Path& path) {
  const auto plain = [&](Id site) -> const std::string& {
    return profile.names[*profile.sites[site].function].plain;
  };
  auto site = std::ranges::find_if(path.sites, [&](Id id) {
    return profile.sites[id].mine || plain(id) == "stan::math::grad" || plain(id) == "stan::math::gradient" ||
           plain(id) == "stan::model::log_prob_grad";
  });
  if (site == path.sites.end() || profile.sites[*site].mine) return std::nullopt;
  const bool is_in_grad = plain(*site) == "stan::math::grad";
  if (site == path.sites.begin())
    return is_in_grad ? std::optional<std::string>("(the loop over all steps)") : std::nullopt;

  // CmdStan's main.o often has no debug information, and then `grad` is lost inside its caller.
  const bool is_chain = plain(site[-1]).ends_with("::chain");
  std::string name = operator_of(profile, *profile.sites[*--site].function);
  if (name.empty() && !is_in_grad && !is_chain) return std::nullopt;
  while (name.empty() && site != path.sites.begin())
    name = operator_of(profile, *profile.sites[*--site].function);
  return name.empty() ? "(other)" : name;
}

}  // namespace

std::vector<Id> fold_reverse_pass(const Profile& profile, Screen& screen) {
  std::vector<Id> traces;
  Tally<std::string> operators;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    if (const auto step = reverse_step(profile, profile.path_of(profile.traces[trace]))) {
      traces.push_back(trace);
      operators.add(*step, trace);
    }
  }
  screen.reverse_pass = profile.share_of(traces);
  for (const auto& entry : operators.ranked(profile)) {
    if (is_seen_enough(profile, entry.share)) {
      screen.operators.push_back({.label = entry.key, .share = entry.share, .traces = entry.traces});
    }
  }
  return traces;
}

}  // namespace stackshot
