#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "stackshot/analysis/compare/lines.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

/// By site. Those on no listed sample have none.
std::vector<Id> lines_of_sites(const Profile& profile, const std::vector<Line>& lines, std::size_t side) {
  std::vector<Id> line_of_site(profile.sites.size());
  for (Id line = 0; line < lines.size(); ++line) {
    for (const Id site : lines[line].sites[side]) line_of_site[site] = line;
  }
  return line_of_site;
}

void add_once(std::vector<Id>& traces, Id trace) {
  if (traces.empty() || traces.back() != trace) traces.push_back(trace);
}

/// By trace, the sites that a report could tell of, innermost first. Of a runtime's or a template library's
/// functions, that is the one that was called from outside.
std::vector<std::vector<Id>> telling_sites(const Profile& profile) {
  std::vector<std::vector<Id>> chains;
  chains.reserve(profile.traces.size());
  for (const Trace& trace : profile.traces) chains.push_back(profile.path_of(trace).sites);
  if (profile.selection.by == RankBy::module) return chains;
  const Places places(profile);
  const auto is_helper = [&](Id site) {
    return places.classes()[site] == PlaceClass::helper && is_named(profile, profile.sites[site]);
  };
  std::vector<std::optional<Id>> shown_on(profile.sites.size());
  for (Id trace = 0; trace < chains.size(); ++trace) {
    const CountedStack& stack = places.stacks()[trace];
    for (std::size_t index = 0; index < stack.places.size(); ++index) {
      const Id place = stack.places[index];
      const bool is_inner =
          is_helper(place) && index + 1 < stack.places.size() && is_helper(stack.places[index + 1]);
      if (profile.sites[place].mine || (index >= stack.hidden && !is_inner)) shown_on[place] = trace;
    }
    std::erase_if(chains[trace], [&](Id site) { return shown_on[places.of_site(site)] != trace; });
  }
  return chains;
}

class Folder {
 public:
  Folder(const Profiles& profiles, const std::vector<Line>& lines, const std::vector<Presence>& presence,
         const FoldingEvidence& evidence)
      : profiles_(profiles), evidence_(evidence), facts_(lines.size()), leader_(lines.size()) {
    std::iota(leader_.begin(), leader_.end(), Id{0});
    for (Id id = 0; id < lines.size(); ++id) {
      facts_[id].is_mine = profiles[lines[id].side()]->sites[lines[id].site()].mine;
      facts_[id].is_marked = !evidence.is_marked.empty() && evidence.is_marked[id];
      facts_[id].part = part_of(presence[id]);
    }
    for (std::size_t side = 0; side < profiles.size(); ++side) find_calls(lines, side);
  }

  std::vector<Fold> fold() {
    for (const auto& [call, common] : calls_) {
      if (belong_together(call.first, call.second, common))
        leader_[leader_of(call.first)] = leader_of(call.second);
    }
    std::map<Id, std::vector<Id>> groups;
    for (Id id = 0; id < facts_.size(); ++id) {
      if (facts_[id].depth > 0) groups[leader_of(id)].push_back(id);
    }
    std::vector<Fold> folds(facts_.size());
    for (auto& [leader, group] : groups) {
      const Id row = best_of(group);
      const Facts& facts = facts_[row];
      folds[row].has_row = facts.part < kNearlyAll || facts.passed_on < kNearlyAll * facts.part;
      std::erase_if(group, [&](Id id) { return facts_[id].is_mine || facts_[id].depth <= facts.depth; });
      if (facts.is_mine && !group.empty()) folds[row].inside = best_of(group);
    }
    return folds;
  }

 private:
  struct Facts {
    bool is_mine = false;
    bool is_marked = false;
    double part = 0;        // Of the time, as a mean over the profiles.
    double passed_on = 0;   // The part in which it calls a line that is as good a row.
    std::size_t depth = 0;  // The most, from 1 for the outermost. 0 where a reader is never told of it.
  };

  double part_of(std::size_t side, Id trace) const {
    return profiles_[side]->traces[trace].weight / profiles_[side]->focus.seconds / double(profiles_.size());
  }

  double part_of(const Presence& presence) const {
    double part = 0;
    for (std::size_t side = 0; side < presence.size(); ++side) {
      for (const Id trace : presence[side]) part += part_of(side, trace);
    }
    return part;
  }

  /// A line is called by the next outwards, and also by the next of the user's.
  void find_calls(const std::vector<Line>& lines, std::size_t side) {
    const std::vector<Id> line_of_site = lines_of_sites(*profiles_[side], lines, side);
    const std::vector<std::vector<Id>> chains = telling_sites(*profiles_[side]);
    std::vector<std::optional<Id>> last_trace(lines.size());
    for (Id trace = 0; trace < chains.size(); ++trace) {
      std::vector<Id> chain;
      for (const Id site : chains[trace]) {
        if (std::exchange(last_trace[line_of_site[site]], trace) != trace)
          chain.push_back(line_of_site[site]);
      }
      const auto innermost_own = std::ranges::find_if(chain, [&](Id id) { return facts_[id].is_mine; });
      std::optional<Id> own_caller;
      for (std::size_t index = chain.size(); index-- > 0;) {
        Facts& facts = facts_[chain[index]];
        facts.depth = std::max(facts.depth, chain.size() - index);
        if (index > (facts.is_mine ? static_cast<std::size_t>(innermost_own - chain.begin()) : 0))
          facts.passed_on += part_of(side, trace);
        if (index + 1 < chain.size()) add_call(chain[index + 1], chain[index], side, trace);
        if (own_caller) add_call(*own_caller, chain[index], side, trace);
        if (facts.is_mine) own_caller = chain[index];
      }
    }
  }

  void add_call(Id caller, Id callee, std::size_t side, Id trace) {
    add_once(calls_.try_emplace({caller, callee}, profiles_.size()).first->second[side], trace);
  }

  bool belong_together(Id caller, Id callee, const Presence& common) const {
    return part_of(common) * (1 + 1e-9) >= kNearlyAll * std::max(facts_[caller].part, facts_[callee].part) ||
           (evidence_.tell_the_same && evidence_.tell_the_same(caller, callee, common));
  }

  Id leader_of(Id line) {
    while (leader_[line] != line) line = leader_[line] = leader_[leader_[line]];
    return line;
  }

  Id best_of(std::vector<Id> group) const {
    const auto merit = [&](Id id) { return std::pair(facts_[id].is_marked, facts_[id].is_mine); };
    const auto best = merit(std::ranges::max(group, {}, merit));
    std::erase_if(group, [&](Id id) { return merit(id) != best; });
    const double least = facts_[std::ranges::min(group, {}, [&](Id id) { return facts_[id].part; })].part;
    std::erase_if(group, [&](Id id) { return facts_[id].part * kNearlyAll > least; });
    return std::ranges::max(group, {}, [&](Id id) { return facts_[id].depth; });
  }

  const Profiles& profiles_;
  const FoldingEvidence& evidence_;
  std::vector<Facts> facts_;
  std::vector<Id> leader_;
  std::map<std::pair<Id, Id>, Presence> calls_;  // By caller and callee.
};

}  // namespace

std::vector<Presence> find_presence(const Profiles& profiles, const std::vector<Line>& lines) {
  std::vector<Presence> presence(lines.size(), Presence(profiles.size()));
  for (std::size_t side = 0; side < profiles.size(); ++side) {
    const Profile& profile = *profiles[side];
    const std::vector<Id> line_of_site = lines_of_sites(profile, lines, side);
    for (Id trace = 0; trace < profile.traces.size(); ++trace) {
      for (const Id site : profile.path_of(profile.traces[trace]).sites)
        add_once(presence[line_of_site[site]][side], trace);
    }
  }
  return presence;
}

std::vector<Fold> fold_lines(const Profiles& profiles, const std::vector<Line>& lines,
                             const std::vector<Presence>& presence, const FoldingEvidence& evidence) {
  return Folder(profiles, lines, presence, evidence).fold();
}

}  // namespace stackshot
