// What is said under a row.

#include <algorithm>
#include <map>
#include <set>

#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

/// A line is not in the way of threads that do other things, so they may have no more than this much of its
/// share.
constexpr double kMostUnrelated = 0.1;
/// An object is named where it has this much of its system call's samples.
constexpr double kTellingObject = 0.25;

/// A window and an instant.
using Moment = std::pair<Id, std::uint32_t>;

Moment moment_of(const Profile& profile, Id id) {
  const Sample& sample = profile.recording.samples[id];
  return {profile.recording.process_of(sample).window, sample.instant};
}

double average_waiters(const Profile& profile, const std::vector<Id>& samples) {
  double duration = 0;
  double waiting = 0;
  for_each_instant(profile.recording, samples, [&](std::span<const Id> together) {
    duration += profile.thread_time_of(together.front());
    for (const Id id : together) waiting += profile.wall->parts[id].waiting_caused;
  });
  return duration > 0 ? waiting / duration : 0;
}

Part part_of(const Profile& profile, std::string name, std::vector<Id> samples) {
  const Share share = profile.share_of_samples(samples);
  return {std::move(name), share, {}, std::move(samples)};
}

std::vector<Part> blocked_parts(const Profile& profile, const std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  std::map<std::optional<Id>, std::map<std::string_view, std::vector<Id>>> by_call;
  std::map<std::optional<Id>, double> totals;
  for (const Id id : samples) {
    const Sample& sample = recording.samples[id];
    if (sample.state != ThreadState::blocked || sample.in_page_fault) continue;
    by_call[sample.syscall][sample.object ? recording.objects[*sample.object].name : std::string_view()]
        .push_back(id);
    ++totals[sample.syscall];
  }
  std::vector<Part> parts;
  for (auto& [call, objects] : by_call) {
    const std::string name = call ? recording.syscalls[*call] : "no system call";
    std::vector<Id> others;
    for (auto& [object, ids] : objects) {
      if (object.empty() || double(ids.size()) < kTellingObject * totals[call]) {
        others.insert(others.end(), ids.begin(), ids.end());
      } else {
        parts.push_back(part_of(profile, name + " " + std::string(object), std::move(ids)));
      }
    }
    std::ranges::sort(others);
    if (!others.empty()) parts.push_back(part_of(profile, name, std::move(others)));
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return share_order(part.share); });
  return parts;
}

/// Tells whether removing a row would save its share of the wall clock. It would where the row has its
/// instants to itself, or shares them with threads that take their turns on it too.
class Speedups {
 public:
  explicit Speedups(const Profile& profile) : profile_(profile) {
    const Overview overview = overview_of(profile);
    always_ = overview.is_serial;
    if (always_ || !profile.wall || !overview.counts_whole_job) return;
    for (const Id id : profile.counted) instants_[moment_of(profile_, id)].push_back(id);
    const Recording& recording = profile.recording;
    for (const Id id : profile.listed) {
      const Sample& sample = recording.samples[id];
      if (profile.weight_of(id) == 0 && !profile.wall->parts[id].waits &&
          is_main_thread(recording, sample.thread) && blocker_of(recording, sample) == Blocker::pause) {
        paced_.insert(moment_of(profile_, id));
      }
    }
  }

  bool holds_for(const std::vector<Id>& samples, const Share& share) const {
    if (instants_.empty()) return always_;
    struct Times {
      double on_row = 0;
      double all = 0;
    };
    std::map<Id, Times> threads;
    std::set<Moment> moments;
    for (const Id id : samples) {
      threads[profile_.recording.samples[id].thread].on_row += profile_.weight_of(id);
      moments.insert(moment_of(profile_, id));
    }
    double all = 0;
    double unrelated = 0;
    for (const Moment& moment : moments) {
      for (const Id id : instants_.at(moment)) {
        threads[profile_.recording.samples[id].thread].all += profile_.weight_of(id);
        all += profile_.weight_of(id);
        if (paced_.contains(moment)) unrelated += profile_.weight_of(id);
      }
    }
    for (const auto& [thread, times] : threads) {
      if (3 * times.on_row * all < share.seconds * times.all) unrelated += times.all - times.on_row;
    }
    return unrelated <= kMostUnrelated * share.seconds;
  }

 private:
  const Profile& profile_;
  bool always_ = false;
  std::map<Moment, std::vector<Id>> instants_;
  std::set<Moment> paced_;  // A main thread sleeps beside the work, and would take as long without it.
};

}  // namespace

void describe_rows(const Profile& profile, const std::vector<ScreenRow*>& rows) {
  const Speedups speedups(profile);
  for (ScreenRow* row : rows) {
    const std::vector<Id> samples = profile.samples_of(row->traces);
    row->blocked = blocked_parts(profile, samples);
    row->spread = spread_of_samples(profile, samples);
    row->findings = findings_of(profile, *row, samples);
    row->has_speedup = speedups.holds_for(samples, row->share);
    if (!row->sites.empty() && profile.is_stan_line(profile.sites[row->sites.back()]))
      row->reverse = reverse_share(profile, {row->sites.back()}, row->traces);
    std::vector<Id> faults;
    for (const Id id : samples) {
      if (profile.recording.samples[id].in_page_fault) faults.push_back(id);
    }
    if (profile.wall && profile.wall->is_parallel) row->waiters = average_waiters(profile, samples);
    row->page_faults = part_of(profile, "page faults", std::move(faults));
  }
}

}  // namespace stackshot
