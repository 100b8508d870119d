#include "stackshot/analysis/profile/speedups.hpp"

#include <numeric>

#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/threads.hpp"

namespace stackshot {
namespace {

/// A line is not in the way of threads that do other things, so they may have no more than this much of its
/// share.
constexpr double kMostUnrelated = 0.1;

}  // namespace

Speedups::Speedups(const Profile& profile, const Overview& overview)
    : profile_(profile), always_(overview.is_serial) {
  if (!profile.wall || !overview.counts_whole_job) return;
  const Recording& recording = profile.recording;
  // Where one thread is all there is, no instant need be looked at.
  if (always_ && recording.threads.size() == 1) return;
  std::vector<Id> samples(recording.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  instant_of_sample_.resize(samples.size());
  overlapped_.resize(profile.paths.size());
  for_each_instant(recording, samples, [&](std::span<const Id> together) {
    Instant instant{working_.size()};
    for (const Id id : together) {
      instant_of_sample_[id] = static_cast<Id>(instants_.size());
      if (profile.weight_of(id) > 0) {
        working_.push_back(id);
      } else if (profile.activity(id).doing == Doing::outside) {
        instant.is_paced |= !always_ && is_main_thread(recording, recording.samples[id].thread);
        if (profile.selection.includes_time(recording.samples[id].time))
          overlapped_[profile.path_of_sample[id]] += profile.thread_time_of(id);
      }
    }
    instants_.push_back(instant);
  });
  instants_.push_back({working_.size()});
}

bool Speedups::holds_for(const std::vector<Id>& samples) const {
  if (instants_.empty()) return always_;
  struct Times {
    double on_line = 0;
    double all = 0;
  };
  std::vector<Times> threads(profile_.recording.threads.size());
  std::vector<bool> is_seen(instants_.size());
  std::vector<bool> has_path(overlapped_.size());
  Times job;
  double unrelated = 0;
  for (const Id sample : samples) {
    threads[profile_.recording.samples[sample].thread].on_line += profile_.weight_of(sample);
    job.on_line += profile_.weight_of(sample);
    // Such a wait is longer than its share, and may be what feeds the others.
    const Id path = profile_.path_of_sample[sample];
    if (!has_path[path]) unrelated += overlapped_[path];
    has_path[path] = true;
    const Id at = instant_of_sample_[sample];
    if (is_seen[at]) continue;
    is_seen[at] = true;
    for (std::size_t index = instants_[at].first; index < instants_[at + 1].first; ++index) {
      const double seconds = profile_.weight_of(working_[index]);
      threads[profile_.recording.samples[working_[index]].thread].all += seconds;
      job.all += seconds;
      if (instants_[at].is_paced) unrelated += seconds;
    }
  }
  for (const Times& thread : threads) {
    // It is on the line for under a third as much of its time as the job is.
    if (3 * thread.on_line * job.all < job.on_line * thread.all) unrelated += thread.all - thread.on_line;
  }
  return unrelated <= kMostUnrelated * job.on_line;
}

}  // namespace stackshot
