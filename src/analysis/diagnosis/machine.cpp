// A job that has too few processors, or too little memory.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "parts.hpp"
#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/knowledge/binding.hpp"

namespace stackshot {
namespace {

/// A few more threads than processors is a common way to keep them all busy.
constexpr double kCrowded = 4.0 / 3;

/// The threads of one host that may run on the same processors.
struct ProcessorPool {
  std::string list;  // Empty in a recording that only counts them.
  std::vector<std::uint32_t> numbers;
  double size = 0;
  std::map<Id, double> running;  // Threads on average, by window.
  std::map<Id, double> others;   // The same, of the other windows that are open at that one's middle.

  // Of the instants at which it is crowded.
  std::vector<Id> samples;
  double seconds = 0;
  double thread_seconds = 0;
};

class Crowding {
 public:
  explicit Crowding(const Profile& profile) : recording_(profile.recording) {
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> known;
    for (const Thread& thread : recording_.threads) {
      const Process& process = recording_.processes[thread.process];
      const auto [pool, is_new] = known.try_emplace({process.host, thread.processors}, pools_.size());
      pool_of_thread_.push_back(pool->second);
      if (!is_new) continue;
      ProcessorPool& added =
          pools_.emplace_back(ProcessorPool{thread.processors, parse_processor_list(thread.processors)});
      added.size = added.list.empty() ? recording_.windows[process.window].processors
                                      : static_cast<double>(added.numbers.size());
    }
    for (const Id id : profile.listed) {
      const Sample& sample = recording_.samples[id];
      if (sample.state != ThreadState::running) continue;
      running_.push_back(id);
      const Id window = recording_.process_of(sample).window;
      const double duration = recording_.windows[window].duration;
      if (duration > 0) pools_[pool_of_thread_[sample.thread]].running[window] += sample.weight / duration;
    }
    for (ProcessorPool& pool : pools_) add_other_windows(pool);
    for_each_instant(recording_, running_, [&](std::span<const Id> together) { count(together); });
  }

  const std::vector<ProcessorPool>& pools() const { return pools_; }

 private:
  /// Ranks that are recorded one by one share no instants.
  void add_other_windows(ProcessorPool& pool) const {
    if (pool.list.empty() || pool.running.size() < 2) return;
    std::map<double, double> running_from;
    for (const auto& [id, threads] : pool.running) {
      const Window& window = recording_.windows[id];
      running_from[window.started] += threads;
      running_from[window.started + window.duration] -= threads;
    }
    for (double sum = 0; auto& [time, change] : running_from) change = sum += change;
    for (const auto& [id, threads] : pool.running) {
      const Window& window = recording_.windows[id];
      pool.others[id] =
          std::prev(running_from.upper_bound(window.started + window.duration / 2))->second - threads;
    }
  }

  void count(std::span<const Id> together) {
    const Sample& first = recording_.samples[together[0]];
    const auto pool_of = [&](Id id) { return pool_of_thread_[recording_.samples[id].thread]; };
    sorted_.assign(together.begin(), together.end());
    if (!std::ranges::is_sorted(sorted_, {}, pool_of)) std::ranges::sort(sorted_, {}, pool_of);
    for_each_run(sorted_, pool_of, [&](std::span<const Id> sharing) {
      ProcessorPool& pool = pools_[pool_of(sharing[0])];
      const auto others = pool.others.find(recording_.process_of(first).window);
      const double threads =
          static_cast<double>(sharing.size()) + (others != pool.others.end() ? others->second : 0);
      if (pool.size == 0 || threads <= kCrowded * pool.size) return;
      pool.samples.insert(pool.samples.end(), sharing.begin(), sharing.end());
      pool.seconds += first.weight;
      pool.thread_seconds += first.weight * threads;
    });
  }

  const Recording& recording_;
  std::vector<ProcessorPool> pools_;
  std::vector<std::size_t> pool_of_thread_;
  std::vector<Id> running_;
  std::vector<Id> sorted_;
};

std::string binding_words(const Process& process) {
  std::vector<std::string> who, remedies;
  for (const std::string& name : process.bound_by.empty() ? std::vector<std::string>{""} : process.bound_by) {
    Binder binder = describe_binder(name);
    who.push_back(short_text(binder.who));
    remedies.push_back(std::move(binder.remedy));
  }
  return fmt::format("They were bound there by {}. {}", joined(who, " or "), remedies[0]);
}

}  // namespace

void find_crowding(const Profile& profile, std::vector<Finding>& findings) {
  const Recording& recording = profile.recording;
  if (recording.threads.size() < 2) return;
  const Crowding crowding(profile);
  std::vector<bool> is_crowded(recording.samples.size());
  const ProcessorPool* worst = nullptr;
  for (const ProcessorPool& pool : crowding.pools()) {
    for (const Id sample : pool.samples) is_crowded[sample] = true;
    if (pool.seconds > 0 && (worst == nullptr || pool.samples.size() > worst->samples.size())) worst = &pool;
  }
  if (worst == nullptr) return;
  std::vector<Id> samples;
  std::ranges::copy_if(profile.matched, std::back_inserter(samples), [&](Id id) { return is_crowded[id]; });
  auto finding = finding_on(profile, FindingKind::oversubscribed, std::move(samples));
  if (!finding) return;
  finding->site.reset();

  const Process& process = recording.process_of(recording.samples[worst->samples.back()]);
  std::vector<std::uint32_t> spare;
  if (!worst->numbers.empty())
    std::ranges::set_difference(parse_processor_list(recording.windows[process.window].idle_processors),
                                worst->numbers, std::back_inserter(spare));
  const double threads = worst->thread_seconds / worst->seconds;
  const std::string crowd =
      fmt::format("For {}, {:.0f} threads take turns on {}", time_words(*finding->share), threads,
                  counted(static_cast<std::size_t>(worst->size), "processor"));
  if (spare.empty()) {
    finding->gain = kWorthNaming;  // What the switching costs is unknown.
    finding->text = fmt::format(
        "{}: the job is oversubscribed. Start no more ranks and threads in all than there are processors, as "
        "with OMP_NUM_THREADS.{}",
        crowd, process.bound_by.empty() ? "" : " " + binding_words(process));
  } else {
    finding->kind = FindingKind::bound;
    finding->gain *= 1 - worst->size / std::min(threads, worst->size + static_cast<double>(spare.size()));
    finding->text = fmt::format("{} while {} idle. {}", crowd,
                                spare.size() == 1 ? "another is" : fmt::format("{} others are", spare.size()),
                                binding_words(process));
  }
  findings.push_back(std::move(*finding));
}

// A page may also come from a mapped file, so the process must have pages in swap, and some must come back.
void find_swapping(const Profile& profile, std::vector<Finding>& findings) {
  const Recording& recording = profile.recording;
  if (std::ranges::all_of(recording.processes, [](const Process& process) { return process.swapped == 0; }))
    return;
  std::vector<Id> samples;
  std::uint64_t swapped = 0;
  for (const Id id : profile.matched) {
    const Sample& sample = recording.samples[id];
    const Process& process = recording.process_of(sample);
    if (!sample.in_page_fault || sample.state != ThreadState::blocked || process.swapped == 0 ||
        recording.windows[process.window].swapped_in == 0)
      continue;
    samples.push_back(id);
    swapped = std::max(swapped, process.swapped);
  }
  auto finding = finding_on(profile, FindingKind::swapping, std::move(samples));
  if (!finding) return;
  constexpr std::uint64_t kMebibyte = 1 << 20;
  finding->text = fmt::format(
      "{} is spent waiting for memory to come back from swap, which holds up to {} MiB of a process. Give "
      "the job more memory, or make it use less.",
      time_words(*finding->share), (swapped + kMebibyte - 1) / kMebibyte);
  findings.push_back(std::move(*finding));
}

}  // namespace stackshot
