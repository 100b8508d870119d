// A parallel job in which a few work while the others wait.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "parts.hpp"
#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/analysis/profile/activity.hpp"
#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {
namespace {

/// Threads that meet at fewer instants may only be starting or ending.
constexpr std::size_t kFewestInstantsTogether = 3;

/// The most that were there at once, at enough instants.
std::size_t lasting_peak(std::vector<std::size_t> counts) {
  if (counts.size() < kFewestInstantsTogether) return 0;
  const auto last = counts.begin() + kFewestInstantsTogether - 1;
  std::ranges::nth_element(counts, last, std::greater());
  return *last;
}

/// Of the time for which a thread was ready to run, the part for which it had a processor. One that shares
/// its processor with another program falls behind with no more work than the rest.
double part_on_processor(const Thread& thread) {
  const Usage usage = thread.usage.value_or(Usage());
  const double running = usage.user + usage.kernel;
  return running > 0 ? running / (running + usage.queued) : 1;
}

Finding imbalance_finding(const Profile& profile, const std::string& who, double lost,
                          std::vector<Id> samples, std::optional<Id> site, std::string_view remedy) {
  std::ranges::sort(samples);
  return {.kind = FindingKind::imbalance,
          .text = fmt::format("The work is uneven: the others wait for {}{}, which costs {}% of the time. {}",
                              who, site ? " at " + site_words(profile, *site) : "", points(lost), remedy),
          .gain = lost,
          .share = profile.share_of_samples(samples),
          .site = site,
          .samples = std::move(samples)};
}

struct RankTime {
  std::vector<Id> working;  // Samples of its main thread.
  double samples = 0;
  double seconds = 0;
  double in_mpi = 0;
  double on_processor = 1;

  double busy_part() const { return 1 - in_mpi / seconds; }
};

/// The site that one rank has the most of beyond what the others have.
std::optional<Id> site_in_excess(const Profile& profile, const std::map<int, RankTime>& ranks,
                                 const RankTime& slowest) {
  std::vector<double> by_path(profile.paths.size());
  for (const auto& [number, rank] : ranks) {
    const double part = (&rank == &slowest ? 1 : -1 / static_cast<double>(ranks.size() - 1)) / rank.seconds;
    for (const Id id : rank.working) by_path[profile.path_of_sample[id]] += part * profile.thread_time_of(id);
  }
  std::map<Id, double> by_site;
  for (Id id = 0; id < by_path.size(); ++id) {
    const Path& path = profile.paths[id];
    if (by_path[id] != 0 && !path.sites.empty())
      by_site[own_site_of(profile, path).value_or(path.sites[0])] += by_path[id];
  }
  if (by_site.empty()) return std::nullopt;
  return heaviest(by_site);
}

// Ranks need have no instants in common, so this compares their totals.
std::optional<Finding> imbalance_of_ranks(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::vector<bool> is_main(recording.threads.size());
  for (Id id = 0; id < is_main.size(); ++id) {
    const Id process = recording.threads[id].process;
    is_main[id] = is_main_thread(recording, id) && recording.processes[process].rank &&
                  !profile.model->is_launcher[process];
  }
  std::map<int, RankTime> ranks;
  for (const Id id : profile.listed) {
    const Sample& sample = recording.samples[id];
    if (!is_main[sample.thread]) continue;
    const Doing doing = profile.activity(id).doing;
    RankTime& rank = ranks[*recording.process_of(sample).rank];
    ++rank.samples;
    rank.seconds += profile.thread_time_of(id);
    rank.on_processor = part_on_processor(recording.threads[sample.thread]);
    if (doing == Doing::mpi) {
      rank.in_mpi += profile.thread_time_of(id);
    } else {
      rank.working.push_back(id);
    }
  }
  if (ranks.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(ranks.size());
  double mean = 0, mean_work = 0;
  for (const auto& [number, rank] : ranks) {
    mean += rank.busy_part() / count;
    mean_work += rank.busy_part() * rank.on_processor / count;
  }
  const auto& [number, slowest] =
      *std::ranges::max_element(ranks, {}, [](const auto& rank) { return rank.second.busy_part(); });
  // Among many even ranks, chance alone puts one this far above the mean.
  const double by_chance = std::sqrt(2 * std::log(count) * mean * (1 - mean) / slowest.samples);
  const double lost = slowest.busy_part() - mean;
  if (lost - by_chance < kWorthNaming ||
      (1 - kWorthNaming) * slowest.busy_part() * slowest.on_processor < mean_work)
    return std::nullopt;
  const auto site = site_in_excess(profile, ranks, slowest);
  std::vector<Id> samples;
  std::ranges::copy_if(slowest.working, std::back_inserter(samples), [&](Id id) {
    return std::ranges::binary_search(profile.matched, id) &&
           std::ranges::count(profile.paths[profile.path_of_sample[id]].sites, site) > 0;
  });
  return imbalance_finding(profile, fmt::format("rank {}", number), lost, std::move(samples), site,
                           "Divide the work more evenly among the ranks.");
}

/// A team is the threads of one process that run the function at which its workers enter the program.
class Teams {
 public:
  explicit Teams(const Profile& profile)
      : profile_(profile), recording_(profile.recording), of_stack_(recording_.stacks.size()) {
    std::vector<bool> is_seen(recording_.stacks.size());
    for (const Sample& sample : recording_.samples) {
      if (is_seen[sample.stack] || is_main_thread(recording_, sample.thread)) continue;
      is_seen[sample.stack] = true;
      const std::vector<Id>& frames = recording_.stacks[sample.stack].frames;
      const auto entry = std::find_if(frames.rbegin(), frames.rend(),
                                      [&](Id frame) { return is_of_program(profile, frame); });
      if (entry != frames.rend() && recording_.stacks[sample.stack].end != StackEnd::cut)
        entries_.insert(recording_.frames[*entry].function);
    }
    for (Id id = 0; id < of_stack_.size() && !entries_.empty(); ++id) {
      for (const Id frame : recording_.stacks[id].frames) {
        if (entries_.contains(recording_.frames[frame].function))
          of_stack_[id] = recording_.frames[frame].function;
      }
    }
  }

  /// By process and function: the samples of members that have something to do, if only to wait for a lock.
  std::map<std::pair<Id, Id>, std::vector<Id>> occupied() const {
    std::map<std::pair<Id, Id>, std::vector<Id>> teams;
    for (const Id id : profile_.listed) {
      const Sample& sample = recording_.samples[id];
      const Doing doing = profile_.activity(id).doing;
      if (of_stack_[sample.stack] && doing != Doing::peer && doing != Doing::spare)
        teams[{recording_.threads[sample.thread].process, *of_stack_[sample.stack]}].push_back(id);
    }
    return teams;
  }

 private:
  const Profile& profile_;
  const Recording& recording_;
  std::set<Id> entries_;
  std::vector<std::optional<Id>> of_stack_;
};

/// What the teams lose to the one thread that is nearly always among their last.
struct Straggling {
  Id thread = 0;
  double seconds = 0;
  std::vector<Id> samples;
};

std::optional<Straggling> straggling_in(const Profile& profile, const std::vector<Id>& team) {
  const Recording& recording = profile.recording;
  std::vector<std::size_t> sizes;
  for_each_instant(recording, team, [&](std::span<const Id> together) { sizes.push_back(together.size()); });
  const std::size_t size = lasting_peak(std::move(sizes));
  if (size < 2) return std::nullopt;
  std::map<Id, Straggling> threads;
  std::map<Id, double> work;
  double all_lost = 0, all_work = 0;
  for_each_instant(recording, team, [&](std::span<const Id> together) {
    const double weight = profile.thread_time_of(together[0]);
    const double lost =
        weight * (1 - static_cast<double>(std::min(size, together.size())) / static_cast<double>(size));
    all_lost += lost;
    for (const Id id : together) {
      const Id thread = recording.samples[id].thread;
      if (profile.activity(id).doing != Doing::work) continue;
      const double done = weight * part_on_processor(recording.threads[thread]);
      work[thread] += done;
      all_work += done;
      if (lost == 0) continue;
      threads[thread].thread = thread;
      threads[thread].seconds += lost;
      threads[thread].samples.push_back(id);
    }
  });
  if (threads.empty()) return std::nullopt;
  Straggling& last =
      std::ranges::max_element(threads, {}, [](const auto& one) { return one.second.seconds; })->second;
  const bool has_more_work = (1 - kWorthNaming) * work[last.thread] > all_work / static_cast<double>(size);
  if (last.seconds < (1 - kWorthNaming) * all_lost || !has_more_work) return std::nullopt;
  return std::move(last);
}

std::optional<Finding> imbalance_of_threads(const Profile& profile) {
  const Recording& recording = profile.recording;
  // One thread may be the last in several parallel regions.
  std::map<Id, Straggling> threads;
  for (const auto& [key, team] : Teams(profile).occupied()) {
    const auto straggling = straggling_in(profile, team);
    if (!straggling) continue;
    Straggling& total = threads[straggling->thread];
    total.seconds += straggling->seconds;
    std::ranges::copy_if(straggling->samples, std::back_inserter(total.samples),
                         [&](Id id) { return std::ranges::binary_search(profile.matched, id); });
  }
  if (threads.empty()) return std::nullopt;
  auto& [thread, last] =
      *std::ranges::max_element(threads, {}, [](const auto& one) { return one.second.seconds; });
  const double lost = last.seconds / profile.total_weight;
  const auto finding = finding_on(profile, FindingKind::imbalance, std::move(last.samples));
  if (!finding || lost < kWorthNaming) return std::nullopt;
  return imbalance_finding(
      profile, thread_words(recording, thread), std::min(lost, finding->gain), finding->samples,
      finding->site,
      "Divide the work more evenly, or hand it out in small pieces, as OpenMP's schedule(dynamic) does.");
}

/// A job is as parallel as the threads of one process that run the program's own code, or would if they had a
/// lock. A library's pool does not make it so.
std::optional<Finding> serial_part(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::vector<std::optional<bool>> is_programs(recording.stacks.size());
  // The more serial an OpenMP program is, the less its threads are seen together. A script's are a library's.
  const bool has_script = std::ranges::any_of(recording.functions, is_script, &Function::language);
  const auto is_ready = [&](Id id) {
    if (!has_script && profile.paths[profile.path_of_sample[id]].wait != OpenMpWait::none) return true;
    const Doing doing = profile.activity(id).doing;
    const Id stack = recording.samples[id].stack;
    std::optional<bool>& known = is_programs[stack];
    if (!known)
      known = std::ranges::any_of(recording.stacks[stack].frames,
                                  [&](Id frame) { return is_of_program(profile, frame); });
    return *known && (doing == Doing::work || doing == Doing::lock);
  };
  std::vector<Id> alone;
  std::vector<std::size_t> sizes;
  std::size_t behind_lock = 0;
  for_each_instant(recording, profile.listed, [&](std::span<const Id> together) {
    std::size_t working = 0, most_ready = 0;
    Id worker = 0;
    for_each_run(
        together, [&](Id id) { return recording.threads[recording.samples[id].thread].process; },
        [&](std::span<const Id> process) {
          most_ready =
              std::max(most_ready, static_cast<std::size_t>(std::ranges::count_if(process, is_ready)));
        });
    for (const Id id : together) {
      if (profile.activity(id).doing != Doing::work) continue;
      ++working;
      worker = id;
    }
    sizes.push_back(most_ready);
    if (working != 1 || !std::ranges::binary_search(profile.matched, worker)) return;
    alone.push_back(worker);
    behind_lock +=
        std::ranges::any_of(together, [&](Id id) { return profile.activity(id).doing == Doing::lock; }) ? 1U
                                                                                                        : 0U;
  });
  const std::size_t threads = lasting_peak(std::move(sizes));
  auto finding = threads > 1 ? finding_on(profile, FindingKind::serial, std::move(alone)) : std::nullopt;
  if (!finding || finding->share->low < 0.5) return std::nullopt;
  const bool is_by_lock = 2 * behind_lock > finding->samples.size();
  const bool is_python = finding->site && profile.sites[*finding->site].language == Language::python;
  finding->gain *= 1 - 1 / static_cast<double>(threads);
  finding->text =
      fmt::format("The job is mostly serial: for {} only one of its {} threads works{}{}. {}",
                  time_words(*finding->share), threads,
                  finding->site ? ", most often at " + site_words(profile, *finding->site) : "",
                  is_by_lock ? ", while others wait for a lock" : "",
                  !is_by_lock ? "More threads will not help until that part is parallel too, or faster."
                  : is_python ? "Python runs one thread at a time, so use processes, as with multiprocessing."
                              : "Do less while the lock is held, or give each thread its own data.");
  return finding;
}

}  // namespace

void find_idle_workers(const Profile& profile, std::vector<Finding>& findings) {
  if (!profile.wall || profile.recording.threads.size() < 2) return;
  std::optional<Finding> finding = imbalance_of_ranks(profile);
  if (!finding) finding = imbalance_of_threads(profile);
  if (!finding) finding = serial_part(profile);
  if (finding) findings.push_back(std::move(*finding));
}

}  // namespace stackshot
