#include "filters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostSlices = 16;

struct Candidate {
  Filter filter;
  std::size_t samples = 0;

  /// One menu before two. A thread of a crowd comes after all that is more general.
  auto order(std::size_t threads) const {
    constexpr std::size_t kCrowd = 12;
    const bool is_one_of_crowd = filter.tids.size() == 1 && threads > kCrowd;
    const int menus = int(!filter.thread.empty()) + int(filter.rank.has_value()) +
                      int(filter.state.has_value()) + int(filter.idle) + int(filter.thread_time) +
                      int(filter.from.has_value());
    return std::pair(menus + int(is_one_of_crowd), -static_cast<std::ptrdiff_t>(samples));
  }
};

void add_menu_choices(const Recording& recording, const std::vector<Id>& samples,
                      std::map<std::string, Candidate>& candidates) {
  std::map<std::pair<Id, ThreadState>, std::size_t> counts;
  for (const Id id : samples) ++counts[{recording.samples[id].thread, recording.samples[id].state}];
  for (const auto& [kind, count] : counts) {
    const Thread& thread = recording.threads[kind.first];
    for (const std::string& name : std::set{std::string(), thread.name, std::to_string(thread.tid)}) {
      for (const std::optional<int> rank :
           std::set{std::optional<int>(), recording.processes[thread.process].rank}) {
        for (const std::optional<ThreadState> state :
             {std::optional<ThreadState>(), std::optional(kind.second)}) {
          for (const bool idle : {false, true}) {
            const Filter filter{.thread = name, .rank = rank, .state = state, .idle = idle};
            Candidate& candidate = candidates.try_emplace(filter.key(), Candidate{filter}).first->second;
            candidate.samples += count;
            std::vector<int>& tids = candidate.filter.tids;
            if (!name.empty() && (tids.empty() || tids.back() != thread.tid)) tids.push_back(thread.tid);
          }
        }
      }
    }
  }
}

void add_intervals(const Profile& profile, const std::vector<Id>& samples,
                   std::map<std::string, Candidate>& candidates) {
  const auto time_of = [&](Id id) { return profile.recording.samples[id].time; };
  const double first = time_of(std::ranges::min(samples, {}, time_of));
  const double last = time_of(std::ranges::max(samples, {}, time_of));
  for (std::size_t slices = 2; slices <= kMostSlices && profile.instants / slices >= kFewInstants;
       slices *= 2) {
    const double step = (last - first) / double(2 * slices);
    for (std::size_t index = 0; index + 1 < 2 * slices; ++index) {
      const Filter filter{.from = first + step * double(index),
                          .to = index + 2 == 2 * slices ? last : first + step * double(index + 2)};
      candidates.try_emplace(filter.key(), Candidate{filter, samples.size() / slices});
    }
  }
}

}  // namespace

std::string Filter::key() const {
  const auto text = [](const auto& value) { return value ? fmt::format("{}", *value) : ""; };
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", printable(thread), text(rank),
                     state ? to_string(*state) : "", idle ? "1" : "", thread_time ? "1" : "", text(from),
                     text(to));
}

Selection Filter::narrow(Selection selection) const {
  if (!thread.empty() && selection.threads.empty()) {
    selection.threads = {thread};
  } else if (!thread.empty()) {
    selection.threads.clear();  // A name would bring back its threads that the export left out.
    for (const int tid : tids) selection.threads.push_back(std::to_string(tid));
  }
  if (rank) selection.ranks = {*rank};
  if (state) selection.state = state;
  if (from) selection.from = from;
  if (to) selection.to = to;
  selection.idle |= idle;
  selection.thread_time |= thread_time;
  return selection;
}

std::vector<Filter> page_filters(const Profile& profile, const std::vector<Id>& samples, std::size_t most) {
  std::vector<Filter> filters = {{}, {.idle = true}, {.thread_time = true}};
  if (samples.empty()) return filters;
  std::map<std::string, Candidate> by_key;
  add_menu_choices(profile.recording, samples, by_key);
  add_intervals(profile, samples, by_key);
  for (const Filter& filter : filters) by_key.erase(filter.key());

  std::vector<Candidate> candidates;
  candidates.reserve(by_key.size());
  for (auto& [key, candidate] : by_key) candidates.push_back(std::move(candidate));
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& candidate) {
    return candidate.order(profile.recording.threads.size());
  });
  for (Candidate& candidate : candidates) {
    if (filters.size() < most) filters.push_back(std::move(candidate.filter));
  }
  return filters;
}

}  // namespace stackshot
