#include "wall.hpp"

#include <algorithm>
#include <cmath>

#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/threads.hpp"

namespace stackshot {
namespace {

/// A helper thread that lives for a moment does not make a program parallel.
constexpr double kFewThreads = 0.05;
/// The parts of its life on a processor up to which a thread only dozes, and from which it is a worker.
constexpr double kDozing = 0.01;
constexpr double kWorking = 0.05;

/// By thread, from 0 for one that only dozes to 1 for one that does work between its waits.
std::vector<double> diligence_of_threads(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::vector<double> lives(recording.threads.size());
  std::vector<double> worked(recording.threads.size());
  for (Id id = 0; id < recording.samples.size(); ++id) {
    lives[recording.samples[id].thread] += profile.thread_time_of(id);
    if (profile.activity(id).doing == Doing::work)
      worked[recording.samples[id].thread] += profile.thread_time_of(id);
  }
  std::vector<double> diligence(lives.size());
  for (Id id = 0; id < lives.size(); ++id) {
    if (lives[id] == 0) continue;
    const std::optional<Usage>& usage = recording.threads[id].usage;
    // Without the kernel's count, this is the steepest rise at which one sample moves at most one instant.
    const double part = usage ? ((usage->user + usage->kernel) / lives[id] - kDozing) / (kWorking - kDozing)
                              : -std::log1p(-std::min(worked[id] / lives[id], 1.0));
    diligence[id] = std::clamp(part, 0.0, 1.0);
  }
  return diligence;
}

class Divider {
 public:
  Divider(const Profile& profile, const std::vector<Id>& samples)
      : profile_(profile),
        recording_(profile.recording),
        diligence_(diligence_of_threads(profile)),
        clock_{std::vector<WallPart>(recording_.samples.size())},
        ever_works_(recording_.threads.size()),
        ever_serves_(recording_.threads.size()),
        has_own_code_(recording_.stacks.size()),
        by_process_(recording_.processes.size()) {
    for (Id id = 0; id < recording_.stacks.size(); ++id) {
      has_own_code_[id] = std::ranges::any_of(recording_.stacks[id].frames,
                                              [&](Id frame) { return profile.own_frames[frame]; });
    }
    for (const Id id : samples) {
      if (profile.activity(id).doing != Doing::work) continue;
      ever_works_[thread_of(id)] = true;
      if (profile.activity(id).works_for || has_own_code_[recording_.samples[id].stack])
        ever_serves_[thread_of(id)] = true;
    }
  }

  void divide(std::span<const Id> instant) {
    const double claims = weigh(instant);
    for (std::size_t index = 0; index < instant.size(); ++index) {
      const Id id = instant[index];
      const double time = profile_.thread_time_of(id);
      const Doing doing = profile_.activity(id).doing;
      WallPart& part = clock_.parts[id];
      part.seconds = time * claims_[index] / claims;
      part.working = waits_for_job(doing) ? 0 : time * claims_[index];
      part.waits = claims_[index] == 0 && is_held_up(id);
      part.would_work = part.waits && !only_supervises(id) &&
                        (ever_works_[thread_of(id)] || doing != Doing::peer || profile_.all_idle);
      if (!profile_.selection.includes_time(recording_.samples[id].time)) continue;
      sharing_ += time * claims_[index];
      if (part.would_work) telling_ += time;
    }
    if (instant.size() > 1) lay_waiting(instant, claims);
  }

  WallClock finish(const std::vector<Id>& samples) && {
    share_clock_among_ranks(profile_, samples, clock_.parts);
    double seconds = 0;
    std::vector<bool> takes_part(recording_.threads.size());
    for (const Id id : samples) {
      if (!profile_.selection.includes_time(recording_.samples[id].time)) continue;
      const WallPart& part = clock_.parts[id];
      const bool waits = part.waits || (part.seconds == 0 && profile_.activity(id).doing == Doing::result &&
                                        has_own_code_[recording_.samples[id].stack]);
      seconds += part.seconds;
      clock_.working += part.working;
      if (waits) clock_.waiting += profile_.thread_time_of(id);
      if (waits || part.seconds > 0) takes_part[thread_of(id)] = true;
    }
    if (seconds == 0) return std::move(clock_);
    clock_.threads = static_cast<std::size_t>(std::ranges::count(takes_part, true));
    clock_.seconds = seconds;
    clock_.working /= seconds;
    clock_.waiting /= seconds;
    clock_.is_parallel = sharing_ > seconds * (1 + kFewThreads) || telling_ > seconds * kFewThreads;
    return std::move(clock_);
  }

 private:
  struct Totals {
    double seconds = 0;
    double waiting = 0;
  };

  Id thread_of(Id sample) const { return recording_.samples[sample].thread; }

  /// Whether it waits for the job and could be of use to it, as a pool that is never used could not.
  bool is_held_up(Id id) const {
    const Doing doing = profile_.activity(id).doing;
    if (doing == Doing::lock || doing == Doing::mpi) return true;
    const Path& path = profile_.paths[profile_.path_of_sample[id]];
    if (doing == Doing::peer && (has_own_code_[path.stack] || path.wait != OpenMpWait::none)) return true;
    // A launcher works for a moment too, and nobody wants to hear that it then waits.
    return (doing == Doing::peer || doing == Doing::spare) &&
           (doing == Doing::peer ? ever_works_ : ever_serves_)[thread_of(id)] &&
           !profile_.model->is_launcher[recording_.threads[thread_of(id)].process];
  }

  /// A thread that waits for another's end has nothing better to do.
  bool only_supervises(Id id) const {
    const WaitCall call = profile_.paths[profile_.path_of_sample[id]].call;
    const std::optional<Id> holder = profile_.activity(id).holder;
    return call == WaitCall::join || call == WaitCall::child ||
           (holder && profile_.activity(id).doing == Doing::peer);
  }

  /// Where nothing is proven: a process lasts as long as its main thread, a thread that has asked the outside
  /// for something is later for it, and a wait for the job is explained by any other.
  int likelihood(Id id) const {
    const Doing doing = profile_.activity(id).doing;
    const int main = is_main_thread(recording_, thread_of(id)) ? 1 : 0;
    if (doing == Doing::outside) return 3 + main;
    if (doing == Doing::listening) return 1 + 2 * main;
    return doing == Doing::spare || doing == Doing::result ? 0 : is_held_up(id) ? 2 : 1;
  }

  /// Fills claims_, each from 0 to 1, and gives their sum.
  double weigh(std::span<const Id> instant) {
    claims_.assign(instant.size(), 0);
    const auto add = [&](auto claim_of) {
      double sum = 0;
      for (std::size_t index = 0; index < instant.size(); ++index)
        sum += claims_[index] += claim_of(instant[index], profile_.activity(instant[index]));
      return sum;
    };
    if (add([](Id, const SampleActivity& one) {
          return one.doing == Doing::work || one.proof == Proof::awaited;
        }) > 0)
      return add([&](Id id, const SampleActivity& one) {
        return one.proof == Proof::team ? diligence_[thread_of(id)] : 0;
      });
    if (const double sum = add([](Id, const SampleActivity& one) { return one.proof == Proof::stall; });
        sum > 0)
      return sum;
    const double earned = add([&](Id id, const SampleActivity& one) {
      return waits_for_job(one.doing) ? 0 : diligence_[thread_of(id)];
    });
    if (earned >= 1) return earned;
    int best = 0;
    for (const Id id : instant) best = std::max(best, likelihood(id));
    const auto equals = double(std::ranges::count_if(instant, [&](Id id) { return likelihood(id) == best; }));
    return add(
        [&](Id id, const SampleActivity&) { return likelihood(id) == best ? (1 - earned) / equals : 0; });
  }

  /// A wait is laid on its holder, or else on those that work in its process, or else in the job.
  void lay_waiting(std::span<const Id> instant, double claims) {
    std::vector<WallPart>& parts = clock_.parts;
    const auto process_of = [&](Id id) -> Totals& {
      return by_process_[recording_.threads[thread_of(id)].process];
    };
    for (const Id id : instant) process_of(id) = {};
    for (const Id id : instant) process_of(id).seconds += parts[id].seconds;
    double in_job = 0;
    for (const Id id : instant) {
      if (!parts[id].waits || only_supervises(id)) continue;
      const std::optional<Id> holder = profile_.activity(id).holder;
      (holder && parts[*holder].seconds > 0 ? parts[*holder].waiting_caused
       : process_of(id).seconds > 0         ? process_of(id).waiting
                                            : in_job) += profile_.thread_time_of(id);
    }
    for (std::size_t index = 0; index < instant.size(); ++index) {
      WallPart& part = parts[instant[index]];
      const Totals& process = process_of(instant[index]);
      if (part.seconds > 0)
        part.waiting_caused +=
            process.waiting * part.seconds / process.seconds + in_job * claims_[index] / claims;
    }
  }

  const Profile& profile_;
  const Recording& recording_;
  std::vector<double> diligence_;
  WallClock clock_;
  std::vector<bool> ever_works_;    // By thread.
  std::vector<bool> ever_serves_;   // Likewise. A pool's thread also works as it starts, for nobody.
  std::vector<bool> has_own_code_;  // By stack.
  std::vector<Totals> by_process_;
  std::vector<double> claims_;  // For the instant at hand.
  double sharing_ = 0;          // Seconds of threads that had a claim.
  double telling_ = 0;          // Seconds of threads that waited, and would otherwise have worked.
};

}  // namespace

WallClock divide_instants(const Profile& profile, const std::vector<Id>& samples) {
  Divider divider(profile, samples);
  for_each_instant(profile.recording, samples, [&](std::span<const Id> instant) { divider.divide(instant); });
  return std::move(divider).finish(samples);
}

}  // namespace stackshot
