#include "claims.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "merit.hpp"
#include "stackshot/analysis/profile/holders.hpp"

namespace stackshot {
namespace {

/// Evidence that is seen for less of the time than this may be noise. Threads are read one after another, so
/// even a busy program sometimes seems to have none that runs.
constexpr double kLeastAlone = 0.15;
constexpr double kLeastSlack = 0.05;
/// A thread that spends this much of its time in one kind of wait may be a housekeeper.
constexpr double kMostlyDozing = 0.8;

/// From 0 at `least` to 1 well above it, with no cliff between.
double strength(double part, double least) { return std::clamp((part - least) / 0.2, 0.0, 1.0); }

/// Keeps those within a factor of two of the best, and gives the best's merit.
template <typename Entry, typename Merit>
double keep_best(std::vector<Entry>& entries, Merit merit_of) {
  double best = 0;
  for (const Entry& entry : entries) best = std::max(best, merit_of(entry));
  std::erase_if(entries, [&](const Entry& entry) { return 2 * merit_of(entry) <= best; });
  return best;
}

class Claims {
 public:
  Claims(const Profile& profile, const JobActivity& activity, const std::vector<std::optional<Id>>& holders)
      : profile_(profile),
        recording_(profile.recording),
        activity_(activity),
        claims_(holders.size()),
        is_awaited_(holders.size()),
        is_deadlocked_(holders.size()),
        alone_(recording_.threads.size()),
        slack_(recording_.processes.size()) {
    for (Id id = 0; id < holders.size(); ++id) {
      if (!holders[id]) continue;
      // A program's last thread may be joined from the start, and only listen.
      const Doing held = doing(*holders[id]);
      if (doing(id) == Doing::join ? held == Doing::pause : !waits_for_job(held))
        is_awaited_[*holders[id]] = true;
    }
    for (const std::vector<Id>& cycle : find_deadlocks(recording_)) {
      for (const Id id : cycle) is_deadlocked_[id] = true;
    }
    find_slack();
  }

  std::vector<double> run(const Instants& instants) && {
    std::vector<std::span<const Id>> active;
    std::vector<std::span<const Id>> resting;
    std::vector<Standing> standings;
    instants.for_each([&](const Instant& instant) {
      standings.clear();
      for (const std::span<const Id> samples : instant) {
        standings.push_back(judge_process(samples));
        if (samples.size() > 1) (standings.back().is_active ? active : resting).push_back(samples);
      }
      judge_job(standings);
    });
    for (const std::span<const Id> samples : active) add_feeders(samples);
    for (const std::span<const Id> samples : resting) excuse_housekeepers(samples);
    return std::move(claims_);
  }

 private:
  /// A process at one instant.
  struct Standing {
    const Process* process = nullptr;
    bool is_active = false;  // Some of its threads have claims.
    std::vector<Id> waits;   // Otherwise, what it waits for.
    double merit = 0;
    Standing* parent = nullptr;
    bool has_child = false;
    bool has_active_descendant = false;
  };

  /// Of a process's busy threads, the two that wait least for work, with the part of their time that they do.
  struct Slack {
    std::vector<std::pair<double, Id>> least;
    bool main_only_joins = false;
  };

  Doing doing(Id sample) const { return activity_.doing[sample]; }
  const Habits& habits(Id sample) const { return activity_.habits[recording_.samples[sample].thread]; }

  bool may_feed(Id sample) const {
    return doing(sample) == Doing::pause || doing(sample) == Doing::poll || doing(sample) == Doing::pipe;
  }

  bool starves(Id id) const {
    return (doing(id) == Doing::condition || doing(id) == Doing::lock) &&
           profile_.paths[profile_.path_of_sample[id]].wait == OpenMpWait::none &&
           is_held_up(profile_, activity_, id);
  }

  bool has_starved(std::span<const Id> samples) const {
    return std::ranges::any_of(samples, [&](Id id) { return starves(id); });
  }

  void find_slack() {
    for (Id id = 0; id < recording_.threads.size(); ++id) {
      const Habits& thread = activity_.habits[id];
      Slack& slack = slack_[recording_.threads[id].process];
      if (thread.is_main) slack.main_only_joins = thread.part(Doing::join) >= 1 - 2 * kBusy;
      if (thread.part(Doing::work) < kBusy) continue;
      slack.least.emplace_back(thread.part(Doing::condition), id);
      std::ranges::sort(slack.least);
      if (slack.least.size() > 2) slack.least.pop_back();
    }
  }

  double merit_here(Id sample, bool others_starve) const {
    return is_deadlocked_[sample] ? kCertainMerit : merit_of(profile_, activity_, sample, others_starve);
  }

  Standing judge_process(std::span<const Id> samples) {
    Standing standing{&recording_.process_of(recording_.samples[samples.front()])};
    const bool is_any_working = std::ranges::any_of(samples, [&](Id id) { return doing(id) == Doing::work; });
    std::set<Id> active_roles;
    for (const Id id : samples) {
      // A lone thread is no team.
      if (samples.size() > 1 && habits(id).role && doing(id) == (is_any_working ? Doing::work : Doing::lock))
        active_roles.insert(*habits(id).role);
    }
    for (const Id id : samples) {
      const Habits& thread = habits(id);
      const Id path = profile_.path_of_sample[id];
      // Threads of all kinds may start in one wrapper, so a role alone does not make a team.
      const bool has_team = thread.role && active_roles.contains(*thread.role) &&
                            (activity_.is_shared_pause[path] || !is_any_working);
      const bool is_teamwork = doing(id) == Doing::pause && (has_team || activity_.in_openmp[path]);
      if (doing(id) == Doing::work || doing(id) == Doing::disk || is_awaited_[id] || is_teamwork ||
          (thread.is_brief && may_feed(id))) {
        claims_[id] = 1;
        standing.is_active = true;
      }
    }
    if (standing.is_active) return standing;
    const bool others_starve = has_starved(samples);
    standing.waits.assign(samples.begin(), samples.end());
    standing.merit = keep_best(standing.waits, [&](Id id) { return merit_here(id, others_starve); });
    for (const Id id : standing.waits) {
      if (others_starve && may_feed(id)) ++alone_[recording_.samples[id].thread];
    }
    return standing;
  }

  /// The kind of a process's wait, now that its children are known.
  Doing wait_of(const Standing& standing) const {
    const Doing wait = doing(standing.waits.front());
    return standing.has_child && (wait == Doing::poll || wait == Doing::request) ? Doing::other_process
                                                                                 : wait;
  }

  bool is_awaited(const Standing& standing) const {
    const Doing wait = wait_of(standing);
    if ((wait != Doing::pause && wait != Doing::poll) || standing.has_active_descendant) return false;
    const Standing* parent = standing.parent;
    return standing.process->rank ||
           (parent != nullptr && !parent->is_active &&
            (wait_of(*parent) == Doing::child || wait_of(*parent) == Doing::other_process));
  }

  static void link(std::vector<Standing>& standings) {
    std::map<int, Standing*> by_pid;
    for (Standing& standing : standings) by_pid[standing.process->pid] = &standing;
    for (Standing& standing : standings) {
      const auto parent = by_pid.find(standing.process->parent_pid);
      if (parent == by_pid.end() || parent->second == &standing) continue;
      standing.parent = parent->second;
      standing.parent->has_child = true;
    }
    for (const Standing& standing : standings) {
      for (Standing* up = standing.parent; standing.is_active && up != nullptr && !up->has_active_descendant;
           up = up->parent)
        up->has_active_descendant = true;
    }
  }

  void judge_job(std::vector<Standing>& standings) {
    if (standings.size() == 1 && standings.front().is_active) return;
    if (standings.size() > 1) link(standings);
    std::vector<const Standing*> chosen;
    for (const Standing& standing : standings) {
      if (standing.is_active || is_awaited(standing)) chosen.push_back(&standing);
    }
    if (chosen.empty()) {
      for (const Standing& standing : standings) chosen.push_back(&standing);
      keep_best(chosen, [&](const Standing* one) {
        return merit_in_job(wait_of(*one), one->merit,
                            one->has_child || habits(one->waits.front()).in_launcher);
      });
    }
    for (const Standing* standing : chosen) {
      for (const Id id : standing->waits) claims_[id] = 1;
    }
  }

  /// Where all the busy threads often wait for work, something else sets their pace.
  double slack_beside(Id sample) const {
    const Id thread = recording_.samples[sample].thread;
    const Slack& slack = slack_[recording_.threads[thread].process];
    if (doing(sample) != Doing::pause || habits(sample).never_woke ||
        !(habits(sample).is_main || slack.main_only_joins))
      return 0;
    const auto other =
        std::ranges::find_if(slack.least, [&](const auto& entry) { return entry.second != thread; });
    return other == slack.least.end() ? 0 : other->first;
  }

  /// How sure it is that the starved threads wait for this sample's.
  double feeding(Id id) const {
    const double waits = habits(id).part(doing(id)) * double(habits(id).samples);
    const double alone = double(alone_[recording_.samples[id].thread]) / waits;
    return std::max(strength(alone, kLeastAlone), strength(slack_beside(id), kLeastSlack));
  }

  /// A condition names no holder, but the thread that the starved ones wait for when nothing runs is also
  /// what they wait for when something does.
  void add_feeders(std::span<const Id> samples) {
    std::vector<Id> feeders;
    std::ranges::copy_if(samples, std::back_inserter(feeders), [&](Id id) { return may_feed(id); });
    if (feeders.empty() || !has_starved(samples)) return;
    keep_best(feeders, [&](Id id) { return merit_here(id, true); });
    for (const Id id : feeders) claims_[id] = std::max(claims_[id], feeding(id));
  }

  /// Where only a housekeeper seemed to explain why nothing ran, the threads were handing work over.
  void excuse_housekeepers(std::span<const Id> samples) {
    const auto has_claim = [&](Id id) { return claims_[id] > 0; };
    const auto is_explained = [&](Id id) {
      return has_claim(id) && (!may_feed(id) || habits(id).is_main ||
                               habits(id).part(doing(id)) < kMostlyDozing || feeding(id) > 0);
    };
    if (!has_starved(samples) || std::ranges::none_of(samples, has_claim) ||
        std::ranges::any_of(samples, is_explained))
      return;
    for (const Id id : samples) claims_[id] = starves(id) ? 1 : 0;
  }

  const Profile& profile_;
  const Recording& recording_;
  const JobActivity& activity_;
  std::vector<double> claims_;                    // By sample,
  std::vector<bool> is_awaited_, is_deadlocked_;  // as these are.
  std::vector<std::size_t> alone_;  // By thread, the instants at which only its wait explains others'.
  std::vector<Slack> slack_;        // By process.
};

}  // namespace

Instants::Instants(const Recording& recording, const std::vector<Id>& samples)
    : recording_(recording), given_(samples) {
  const auto place = [&](Id id) {
    return std::pair(instant_of(recording, id), recording.threads[recording.samples[id].thread].process);
  };
  if (std::ranges::is_sorted(samples, {}, place)) return;
  sorted_ = samples;
  std::ranges::stable_sort(sorted_, {}, place);
}

std::vector<double> find_claims(const Profile& profile, const JobActivity& activity, const Instants& instants,
                                const std::vector<std::optional<Id>>& holders) {
  return Claims(profile, activity, holders).run(instants);
}

}  // namespace stackshot
