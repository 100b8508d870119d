#include "stackshot/analysis/screen/row_rule.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "stackshot/analysis/profile/statistics.hpp"

namespace stackshot {
namespace {

struct Amount {
  std::size_t hits = 0;
  double weight = 0;

  void add(const CountedStack& stack) {
    hits += stack.hits;
    weight += stack.weight;
  }
};

}  // namespace

ChosenRows choose_rows(std::span<const CountedStack> stacks, std::span<const PlaceClass> classes,
                       double least_part) {
  Amount all;
  std::vector<Amount> on(classes.size());
  for (const CountedStack& stack : stacks) {
    all.add(stack);
    for (const Id place : stack.places) on[place].add(stack);
  }
  // Weights are compared in billionths of the whole, so that the order of a sum decides nothing.
  const auto rounded = [&](double weight) {
    return all.weight > 0 ? std::llround(weight / all.weight * 1e9) : 0;
  };
  const auto is_evidence = [&](const Amount& amount) {
    return amount.hits >= (all.hits < kFewInstants ? 1U : 2U);
  };
  ChosenRows result;
  std::vector<bool> large;
  for (const Amount& amount : on) {
    large.push_back(is_evidence(amount) && rounded(amount.weight) >= rounded(least_part * all.weight));
    result.is_everywhere.push_back(rounded(amount.weight) >= rounded(kNearlyAll * all.weight));
  }
  const auto innermost = [&](std::span<const Id> places, PlaceClass wanted) -> std::optional<Id> {
    const auto found =
        std::ranges::find_if(places, [&](Id id) { return classes[id] == wanted && large[id]; });
    return found == places.end() ? std::nullopt : std::optional(*found);
  };

  std::vector<ChosenRow> rows(classes.size());
  std::vector<Amount> belonging(classes.size());
  for (Id id = 0; id < stacks.size(); ++id) {
    const CountedStack& stack = stacks[id];
    const auto end =
        std::ranges::find(stack.places, PlaceClass::own, [&](Id place) { return classes[place]; });
    const std::span inside(std::min(stack.places.begin() + std::ptrdiff_t(stack.hidden), end), end);
    const std::optional<Id> own = innermost(stack.places, PlaceClass::own);
    std::optional<Id> library = innermost(inside, PlaceClass::library);
    if (!own && !library) library = innermost(inside, PlaceClass::helper);
    for (const std::optional<Id> place : {own, library}) {
      if (!place) continue;
      rows[*place].stacks.push_back(id);
      belonging[*place].add(stack);
      if (place == library || !library || !result.is_everywhere[*place]) rows[*place].weight += stack.weight;
    }
  }

  for (Id place = 0; place < rows.size(); ++place) {
    const bool tells = rounded(rows[place].weight) >= rounded((1 - kNearlyAll) * on[place].weight) ||
                       rounded(2 * belonging[place].weight) >= rounded(on[place].weight);
    if (!is_evidence(belonging[place]) || !tells) continue;
    rows[place].place = place;
    const bool is_caller = rounded(2 * rows[place].weight) < rounded(on[place].weight);
    std::vector<ChosenRow>& section = classes[place] == PlaceClass::own ? result.own : result.libraries;
    (is_caller ? result.callers : section).push_back(std::move(rows[place]));
  }
  const auto share = [&](const ChosenRow& row) { return rounded(on[row.place].weight); };
  for (std::vector<ChosenRow>* section : {&result.own, &result.libraries, &result.callers})
    std::ranges::stable_sort(*section, std::greater(), share);
  result.libraries_first =
      !result.libraries.empty() && (result.own.empty() || share(result.libraries[0]) > share(result.own[0]));
  return result;
}

}  // namespace stackshot
