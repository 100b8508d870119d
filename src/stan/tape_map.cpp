// A mark votes for an entry where it lies at the gap before or after it, and was running the operator that
// makes such entries. In a loop, a gap of any iteration will do, and it is known by the classes that lead up
// to it. Lines that look alike in that way are told apart by the sizes of their entries, and then by
// position.

#include "stackshot/stan/tape_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>

namespace stackshot {
namespace {

/// Histories that agree for so many entries, or for all that is known of them, count as the same.
constexpr std::size_t kSameHistory = 32;
/// With less agreement, a line must also have marks on both sides of the entry.
constexpr std::size_t kTellingHistory = 8;

// Between two entries of one operator, a mark may be of either. Most operators push their entry last.
constexpr double kLikelyBefore = 0.6;
constexpr double kLikelyAfter = 0.15;

/// So many votes need none from further away.
constexpr double kEnoughVotes = 2;
/// Each further position on one side counts for this much of the last.
constexpr double kFading = 0.6;
constexpr std::size_t kNearest = 8;
constexpr double kMajority = 2.0 / 3;
/// A rival with this part of the votes on both sides is woven in with the winner.
constexpr double kWoven = 0.3;

using Weights = std::map<Id, double>;  // By line.

double total(const Weights& weights) {
  double sum = 0;
  for (const auto& [line, weight] : weights) sum += weight;
  return sum;
}

void add(Weights& sum, const Weights& part, double factor) {
  for (const auto& [line, weight] : part) sum[line] += weight * factor / std::max(total(part), 1.0);
}

struct Likeness {
  std::size_t classes = 0;  // How many entries agree.
  bool has_same_sizes = true;
};

Likeness likeness(std::span<const EntryShape> one, std::uint64_t one_position,
                  std::span<const EntryShape> other, std::uint64_t other_position) {
  Likeness result;
  const std::size_t known = std::min({one.size(), other.size(), kSameHistory});
  for (; result.classes < known && one[result.classes].type == other[result.classes].type; ++result.classes)
    result.has_same_sizes &= one[result.classes].stride == other[result.classes].stride;
  const bool only_one_starts = (one_position == known) != (other_position == known);
  if (result.classes == known && !only_one_starts) result.classes = kSameHistory;
  return result;
}

}  // namespace

struct TapeMap::Vote {
  Id line = 0;
  std::uint64_t position = 0;  // Of the entry that the mark was making.
  double weight = 0;
  Likeness likeness;
};

TapeMap::TapeMap(const std::vector<EntryClass>& classes, std::vector<TapeMark> marks)
    : classes_(&classes), marks_(std::move(marks)) {
  for (const TapeMark& mark : marks_) {
    const std::uint64_t position = mark.gap.position;
    auto& [first, last] = extents_.try_emplace(mark.line, position, position).first->second;
    first = std::min(first, position);
    last = std::max(last, position);
  }
}

bool TapeMap::runs_maker(const TapeMark& mark, Id type) const {
  const std::string& maker = (*classes_)[type].maker;
  return maker.empty() || mark.operators.contains(maker);
}

const std::vector<const TapeMark*>& TapeMap::marks_making(Id type) const {
  const auto [found, is_new] = by_maker_.try_emplace((*classes_)[type].maker);
  for (std::size_t index = 0; is_new && index < marks_.size(); ++index) {
    if (runs_maker(marks_[index], type)) found->second.push_back(&marks_[index]);
  }
  return found->second;
}

std::vector<TapeMap::Vote> TapeMap::votes_for(const TapeGap& gap, EntryShape entry,
                                              std::optional<Id> next) const {
  const auto is_shared = [&](Id type) { return (*classes_)[type].maker.empty(); };
  // A neighbour that names the mark's operator has the better claim than an entry that any could have made.
  const auto weight = [&](const TapeMark& mark, Id neighbour, double in_doubt) {
    if (!runs_maker(mark, neighbour)) return 1.0;
    if (is_shared(neighbour) == is_shared(entry.type)) return in_doubt;
    return is_shared(neighbour) ? 1.0 : 0.0;
  };
  std::vector<Vote> votes;
  for (const TapeMark* mark : marks_making(entry.type)) {
    const auto& [position, before] = mark->gap;
    votes.push_back({mark->line, position,
                     gap.before.empty() ? 1.0 : weight(*mark, gap.before[0].type, kLikelyBefore),
                     likeness(before, position, gap.before, gap.position)});
    if (before.empty() || before[0].type != entry.type) continue;
    votes.push_back({mark->line, position - 1, next ? weight(*mark, *next, kLikelyAfter) : 1.0,
                     likeness(std::span(before).subspan(1), position - 1, gap.before, gap.position)});
    votes.back().likeness.has_same_sizes &= before[0].stride == entry.stride;
  }
  std::erase_if(votes, [&](const Vote& vote) {
    const auto [first, last] = extents_.at(vote.line);
    const bool surrounds = first <= gap.position && gap.position < last;
    return vote.weight == 0 || vote.likeness.classes < (surrounds ? 1 : kTellingHistory);
  });
  return votes;
}

TapeVerdict TapeMap::count(std::vector<Vote> votes, std::uint64_t position) {
  // The most alike, and as many of the next as it takes to outweigh a few that are in doubt.
  std::ranges::sort(votes, std::greater(), [](const Vote& vote) { return vote.likeness.classes; });
  std::size_t best = votes[0].likeness.classes;
  for (double weight = 0; const Vote& vote : votes) {
    if (weight >= kEnoughVotes || vote.likeness.classes < kTellingHistory) break;
    best = vote.likeness.classes;
    weight += vote.weight < 1 ? vote.weight : kEnoughVotes;
  }
  std::erase_if(votes, [&](const Vote& vote) { return 4 * vote.likeness.classes < 3 * best; });
  if (std::ranges::any_of(
          votes, [](const Vote& vote) { return vote.likeness.has_same_sizes && vote.weight > kLikelyAfter; }))
    std::erase_if(votes, [](const Vote& vote) { return !vote.likeness.has_same_sizes; });

  Weights sum;
  std::array<std::map<std::uint64_t, Weights>, 2> sides;  // By distance.
  for (const auto& [line, at, weight, likeness] : votes) {
    if (at == position) {
      sum[line] += weight;
    } else {
      sides.at(at < position ? 0 : 1)[at < position ? position - at : at - position][line] += weight;
    }
  }
  std::array<Weights, 2> nearby;
  for (std::size_t side = 0, count = total(sum) < kEnoughVotes ? sides.size() : 0; side < count; ++side) {
    for (std::size_t rank = 0; const auto& [distance, weights] : sides.at(side)) {
      add(sum, weights, std::pow(kFading, ++rank));
      add(nearby.at(side), weights, 1);
      if (rank == kNearest) break;
    }
  }

  const Id winner = std::ranges::max_element(sum, {}, &Weights::value_type::second)->first;
  const bool is_woven = std::ranges::all_of(
      nearby, [&](Weights& side) { return total(side) > 1 && side[winner] < (1 - kWoven) * total(side); });
  if (!is_woven && sum[winner] >= kMajority * total(sum)) return {.line = winner};
  TapeVerdict verdict;
  for (const auto& [line, weight] : sum) verdict.candidates.push_back(line);
  return verdict;
}

TapeVerdict TapeMap::line_of(const TapeGap& gap, EntryShape entry, std::optional<Id> next) const {
  std::vector<Vote> votes = votes_for(gap, entry, next);
  const auto is_near = [](const Vote& vote) { return vote.likeness.classes >= kTellingHistory; };
  // A call that makes several entries spends its time before the first.
  const std::string& call = (*classes_)[entry.type].call;
  if (std::ranges::none_of(votes, is_near) && !call.empty() && !gap.before.empty() &&
      gap.before[0].type != entry.type && (*classes_)[gap.before[0].type].call == call) {
    return line_of({gap.position - 1, {gap.before.begin() + 1, gap.before.end()}}, gap.before[0], entry.type);
  }
  if (!votes.empty()) return count(std::move(votes), gap.position);

  std::set<Id> lines;
  if (!(*classes_)[entry.type].maker.empty()) {
    for (const TapeMark* mark : marks_making(entry.type)) lines.insert(mark->line);
  }
  return {.candidates = {lines.begin(), lines.end()}, .is_unseen = true};
}

}  // namespace stackshot
