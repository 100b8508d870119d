#include "stackshot/analysis/query/memory.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace stackshot {
namespace {

/// What one thread added to its process between two instants.
struct Rise {
  std::uint64_t bytes = 0;
  std::vector<Id> sites;  // Those that it is laid on, innermost first.
};

/// By the later instant.
using Rises = std::multimap<std::uint32_t, Rise>;

/// The sites that two paths share, innermost first and each once.
class CommonSites {
 public:
  explicit CommonSites(const Profile& profile) : profile_(profile), marks_(profile.sites.size()) {}

  std::vector<Id> operator()(Id first_sample, Id second_sample) {
    ++mark_;
    for (const Id site : profile_.paths[profile_.path_of_sample[first_sample]].sites) marks_[site] = mark_;
    std::vector<Id> sites;
    for (const Id site : profile_.paths[profile_.path_of_sample[second_sample]].sites) {
      if (marks_[site] == mark_) sites.push_back(site);
      marks_[site] = 0;
    }
    return sites;
  }

 private:
  const Profile& profile_;
  std::vector<std::size_t> marks_;
  std::size_t mark_ = 0;
};

/// Memory becomes resident by page faults, so those say which thread it was.
std::uint64_t growth_by_thread(const Process& process, std::uint32_t instant, int tid, bool is_alone) {
  const auto now = std::ranges::lower_bound(process.memory, instant, {}, &Resident::instant);
  if (now == process.memory.end() || now == process.memory.begin() || now->instant != instant) return 0;
  const std::uint64_t bytes = now->bytes - std::min(now->bytes, std::prev(now)->bytes);
  if (now->faults.empty()) return is_alone ? bytes : 0;
  const auto own = now->faults.find(tid);
  if (own == now->faults.end() || own->second == 0) return 0;
  double all = 0;
  for (const auto& [other, faults] : now->faults) all += double(faults);
  const double part = double(bytes) * (double(own->second) / all);
  return part < double(bytes) ? static_cast<std::uint64_t>(part) : bytes;
}

/// Two samples of a thread at neighbouring instants.
struct Step {
  Id before = 0;
  Id after = 0;
  std::uint64_t bytes = 0;
};

/// In a quick loop, the hot line is on both sides of whatever a cheap line allocates. Such a bystander shows
/// itself: the thread comes and goes, memory grows just as fast then, and no sample has it touch a new page.
std::set<Id> bystanders(const Profile& profile, const std::vector<Step>& steps, CommonSites& common) {
  // A step that enters or leaves a guilty line has half of its growth, and a bystander's has all.
  constexpr double kAsFast = 0.75;
  struct Stay {
    std::size_t first = 0;
    std::size_t last = 0;
    std::size_t steps = 0;
    double bytes = 0;
    bool has_faulted = false;
  };
  std::unordered_map<Id, Stay> stays;
  std::vector<double> bytes_before = {0};
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    bytes_before.push_back(bytes_before.back() + double(step.bytes));
    for (const Id site : common(step.before, step.after)) {
      Stay& stay = stays.try_emplace(site, Stay{index}).first->second;
      stay.last = index;
      ++stay.steps;
      stay.bytes += double(step.bytes);
      stay.has_faulted |= step.bytes > 0 && profile.recording.samples[step.after].in_page_fault;
    }
  }
  std::set<Id> sites;
  for (const auto& [site, stay] : stays) {
    const std::size_t steps_away = stay.last + 1 - stay.first - stay.steps;
    const double bytes_away = bytes_before[stay.last + 1] - bytes_before[stay.first] - stay.bytes;
    if (steps_away > 0 && !stay.has_faulted &&
        bytes_away / double(steps_away) >= kAsFast * stay.bytes / double(stay.steps))
      sites.insert(site);
  }
  return sites;
}

void add_rises(const Profile& profile, const std::vector<Step>& steps, CommonSites& common, Rises& rises) {
  if (std::ranges::all_of(steps, [](const Step& step) { return step.bytes == 0; })) return;
  const std::set<Id> innocent = bystanders(profile, steps, common);
  for (const Step& step : steps) {
    if (step.bytes == 0) continue;
    Rise rise{step.bytes, common(step.before, step.after)};
    std::erase_if(rise.sites, [&](Id site) { return innocent.contains(site); });
    rises.emplace(profile.recording.samples[step.after].instant, std::move(rise));
  }
}

/// `samples` are one process's.
Rises find_rises(const Profile& profile, const std::vector<Id>& samples, CommonSites& common) {
  const Recording& recording = profile.recording;
  std::map<Id, std::vector<Id>> by_thread;
  std::map<std::uint32_t, std::size_t> threads_at;
  for (const Id id : samples) {
    by_thread[recording.samples[id].thread].push_back(id);
    ++threads_at[recording.samples[id].instant];
  }
  Rises rises;
  for (const auto& [thread, own] : by_thread) {
    std::vector<Step> steps;
    for (std::size_t index = 1; index < own.size(); ++index) {
      const Sample& sample = recording.samples[own[index]];
      if (sample.instant != recording.samples[own[index - 1]].instant + 1) continue;
      steps.push_back({own[index - 1], own[index],
                       growth_by_thread(recording.process_of(sample), sample.instant,
                                        recording.threads[thread].tid, threads_at[sample.instant] == 1)});
    }
    add_rises(profile, steps, common, rises);
  }
  return rises;
}

/// The bytes that each site holds in one process. It raises `most` as they grow.
class Holdings {
 public:
  explicit Holdings(std::vector<std::uint64_t>& most) : most_(most) {}

  void add(Id site, std::uint64_t bytes) { most_[site] = std::max(most_[site], held_[site] += bytes); }
  void remove(Id site, std::uint64_t bytes) { held_[site] -= bytes; }

 private:
  std::vector<std::uint64_t>& most_;
  std::unordered_map<Id, std::uint64_t> held_;
};

/// One process's growth, as a pile with the latest on top.
class GrowthPile {
 public:
  GrowthPile(const Profile& profile, std::vector<std::uint64_t>& under, std::vector<std::uint64_t>& innermost)
      : profile_(profile), under_(under), at_(innermost) {}

  void grow(Rise rise) {
    for (const Id site : rise.sites) under_.add(site, rise.bytes);
    if (!rise.sites.empty()) at_.add(innermost_of(rise), rise.bytes);
    layers_.push_back(std::move(rise));
  }

  void shrink(std::uint64_t bytes) {
    while (bytes > 0 && !layers_.empty()) {
      Rise& top = layers_.back();
      const std::uint64_t freed = std::min(bytes, top.bytes);
      for (const Id site : top.sites) under_.remove(site, freed);
      if (!top.sites.empty()) at_.remove(innermost_of(top), freed);
      bytes -= freed;
      top.bytes -= freed;
      if (top.bytes == 0) layers_.pop_back();
    }
  }

 private:
  Id innermost_of(const Rise& rise) const {
    const auto own = std::ranges::find_if(rise.sites, [&](Id site) { return profile_.sites[site].mine; });
    return own != rise.sites.end() ? *own : rise.sites.front();
  }

  const Profile& profile_;
  Holdings under_;
  Holdings at_;
  std::vector<Rise> layers_;
};

void pile_up(const std::vector<Resident>& memory, Rises rises, GrowthPile pile) {
  for (std::size_t index = 1; index < memory.size(); ++index) {
    const std::uint64_t before = memory[index - 1].bytes;
    const std::uint64_t after = memory[index].bytes;
    if (after <= before) {
      pile.shrink(before - after);
      continue;
    }
    std::uint64_t unclaimed = after - before;
    for (auto [rise, end] = rises.equal_range(memory[index].instant); rise != end; ++rise) {
      unclaimed -= std::min(unclaimed, rise->second.bytes);
      pile.grow(std::move(rise->second));
    }
    if (unclaimed > 0) pile.grow({unclaimed, {}});
  }
}

std::uint64_t largest_rise(const std::vector<Resident>& memory) {
  std::uint64_t least = UINT64_MAX;
  std::uint64_t rise = 0;
  for (const Resident& resident : memory) {
    least = std::min(least, resident.bytes);
    rise = std::max(rise, resident.bytes - least);
  }
  return rise;
}

}  // namespace

MemoryGrowth memory_growth(const Profile& profile) {
  const Recording& recording = profile.recording;
  MemoryGrowth growth{std::vector<std::uint64_t>(profile.sites.size())};
  std::vector<std::vector<Id>> samples_of(recording.processes.size());
  for (const Id id : profile.listed) {
    const Id process = recording.threads[recording.samples[id].thread].process;
    if (recording.processes[process].memory.size() > 1) samples_of[process].push_back(id);
  }
  std::vector<std::uint64_t> innermost(profile.sites.size());
  CommonSites common(profile);
  for (Id process = 0; process < samples_of.size(); ++process) {
    if (samples_of[process].empty()) continue;
    const std::vector<Resident>& memory = recording.processes[process].memory;
    growth.whole = std::max(growth.whole, largest_rise(memory));
    pile_up(memory, find_rises(profile, samples_of[process], common),
            GrowthPile(profile, growth.by_site, innermost));
  }
  const auto chief = static_cast<Id>(std::ranges::max_element(innermost) - innermost.begin());
  if (!innermost.empty() && growth.is_notable(chief)) growth.chief = chief;
  return growth;
}

std::optional<Id> largest_process(const Recording& recording) {
  const auto largest = std::ranges::max_element(recording.processes, {}, &Process::peak_memory);
  if (largest == recording.processes.end() || largest->peak_memory < kLargeMemory) return std::nullopt;
  return static_cast<Id>(largest - recording.processes.begin());
}

}  // namespace stackshot
