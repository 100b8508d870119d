#include "model.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "doing.hpp"
#include "joins.hpp"
#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/threads.hpp"

namespace stackshot {
namespace {

class Modeller {
 public:
  Modeller(Profile& profile, const Shapes& shapes, const Family& family)
      : recording_(profile.recording),
        scene_{profile, shapes, family},
        reader_(profile, shapes, family),
        joiner_(profile),
        place_of_pid_(family.pids) {
    model_.activities.resize(recording_.samples.size());
    for (const Family::Member& member : family.of_process) model_.is_launcher.push_back(member.is_launcher);
  }

  void add_instant(std::span<const Id> samples) {
    set_scene(samples);
    find_holders_here();
    if (samples.size() > 1) find_askers(scene_);
    joiner_.join(scene_);
    settle_waits();
    find_cycles();
    if (samples.size() > 1) prove_outside_waits();
  }

  JobModel finish() && { return std::move(model_); }

 private:
  const Thread& thread_of(Id sample) const { return recording_.threads[recording_.samples[sample].thread]; }
  const Family::Member& member_of(Id sample) const {
    return scene_.family.of_process[thread_of(sample).process];
  }
  const Path& path_now(const Actor& actor) const {
    return scene_.profile.paths[scene_.profile.path_of_sample[actor.sample]];
  }

  void set_scene(std::span<const Id> samples) {
    for (const Troupe& process : scene_.processes) place_of_pid_[process.member->pid].reset();
    scene_.processes.clear();
    scene_.actors.clear();
    const auto pid_of = [&](Id sample) { return member_of(sample).pid; };
    order_.assign(samples.begin(), samples.end());
    if (!std::ranges::is_sorted(order_, {}, pid_of)) std::ranges::stable_sort(order_, {}, pid_of);
    for_each_run(order_, pid_of, [&](std::span<const Id> own) {
      const std::size_t place = scene_.processes.size();
      const Family::Member& member = member_of(own.back());
      Troupe process{&member, scene_.actors.size(), scene_.actors.size() + own.size()};
      if (member.parent) process.parent = place_of_pid_[*member.parent];
      if (process.parent) scene_.processes[*process.parent].children.push_back(place);
      place_of_pid_[member.pid] = place;
      for (const Id sample : own) {
        const Id path = scene_.profile.path_of_sample[sample];
        Actor actor{sample,
                    path,
                    place,
                    &scene_.shapes.of_path[path],
                    &model_.activities[sample],
                    is_main_thread(recording_, recording_.samples[sample].thread)};
        std::tie(actor.activity->doing, actor.wish) = reader_.read(actor);
        if (actor.is_main) process.main = scene_.actors.size();
        scene_.actors.push_back(actor);
      }
      scene_.processes.push_back(std::move(process));
    });
  }

  /// A file lock is a process's, so its holder is known only where one thread there can be it.
  std::optional<std::size_t> holder_of_file(const Troupe& process) const {
    if (process.end - process.first == 1) return process.first;
    std::optional<std::size_t> holder;
    for (std::size_t index = process.first; index < process.end; ++index) {
      const Actor& actor = scene_.actors[index];
      if (!actor.shape->has_own_code || actor.doing() == Doing::lock || actor.wish == Wish::thread) continue;
      if (std::exchange(holder, index)) return std::nullopt;
    }
    return holder;
  }

  std::optional<std::size_t> place_of(int tid) const {
    const auto found = std::ranges::lower_bound(by_tid_, std::pair(tid, std::size_t{0}));
    return found != by_tid_.end() && found->first == tid ? std::optional(found->second) : std::nullopt;
  }

  void find_holders_here() {
    std::vector<Actor>& actors = scene_.actors;
    by_tid_.clear();
    for (Actor& actor : actors) {
      const Sample& sample = scene_.sample_of(actor);
      if (!sample.waits_for) continue;
      if (by_tid_.empty()) {
        for (std::size_t index = 0; index < actors.size(); ++index)
          by_tid_.emplace_back(thread_of(actors[index].sample).tid, index);
        std::ranges::sort(by_tid_);
      }
      actor.holder = place_of(*sample.waits_for);
      if (actor.holder && reader_.blocker(sample) == Blocker::file_lock)
        actor.holder = holder_of_file(scene_.processes[actors[*actor.holder].process]);
      if (actor.holder) actor.activity->holder = actors[*actor.holder].sample;
    }
  }

  /// It has asked a pool for something, though no worker may be seen at it.
  bool awaits_pool(const Actor& actor) const {
    return actor.doing() == Doing::peer && std::ranges::any_of(actor.shape->calls, [&](const PoolCall& call) {
             return call.is_open && scene_.shapes.kind_of_pool[call.pool] != PoolKind::unknown;
           });
  }

  /// Says what each wait is for, now that the other threads are known.
  void settle_waits() {
    for (Actor& actor : scene_.actors) {
      SampleActivity& activity = *actor.activity;
      const Troupe& process = scene_.processes[actor.process];
      const Sample& sample = scene_.sample_of(actor);
      const OpenMpWait wait = path_now(actor).wait;
      if (wait == OpenMpWait::barrier) activity.doing = Doing::peer;
      // No thread of the job can end these.
      const bool is_unseen = named_holder(sample) && !place_of(*sample.waits_for);
      if ((actor.wish == Wish::child && (process.children.empty() || is_unseen)) ||
          (actor.wish == Wish::thread && is_unseen)) {
        activity.doing = Doing::outside;
      } else if (actor.wish == Wish::child && process.member->is_launcher) {
        activity.doing = Doing::spare;
      }
      const bool is_waking = activity.doing == Doing::lock && sample.state == ThreadState::running;
      if (activity.doing == Doing::mpi || wait == OpenMpWait::barrier || is_waking || awaits_pool(actor))
        activity.proof = Proof::stall;
    }
    for (const Actor& actor : scene_.actors) {
      if (!actor.link) continue;
      const Actor& asker = scene_.actors[actor.link->asker];
      if (!actor.link->is_open && asker.doing() == Doing::outside) asker.activity->proof = Proof::awaited;
      if (actor.link->is_open && asker.doing() != Doing::work && !asker.shape->spins)
        asker.activity->doing = Doing::result;
      if (asker.doing() == Doing::result && actor.doing() >= Doing::outside)
        asker.activity->proof = Proof::none;
    }
  }

  void find_cycles() {
    if (by_tid_.empty()) return;
    const std::vector<Actor>& actors = scene_.actors;
    // Others may hold the far end of a pipe too, and a script that polls for its child may give up.
    const auto next_of = [&](std::size_t index) {
      const Blocker blocker = reader_.blocker(scene_.sample_of(actors[index]));
      const bool must_last =
          blocker == Blocker::thread || blocker == Blocker::file_lock || blocker == Blocker::child;
      return must_last ? actors[index].holder : std::nullopt;
    };
    std::vector<bool> is_seen(actors.size());
    std::vector<Id> chain;
    for (std::size_t first = 0; first < actors.size(); ++first) {
      chain.clear();
      std::optional<std::size_t> next = first;
      for (; next && !is_seen[*next]; next = next_of(*next)) {
        is_seen[*next] = true;
        chain.push_back(actors[*next].sample);
      }
      if (!next) continue;
      std::vector<Id> cycle(std::ranges::find(chain, actors[*next].sample), chain.end());
      if (cycle.empty()) continue;
      std::rotate(cycle.begin(),
                  std::ranges::min_element(cycle, {}, [&](Id id) { return thread_of(id).tid; }), cycle.end());
      for (const Id id : cycle) model_.activities[id].proof = Proof::stall;
      model_.deadlocks.push_back(std::move(cycle));
    }
  }

  /// Threads of one process, or the main threads of one parent's children, that were started alike.
  using Team = std::tuple<std::optional<Pid>, std::optional<Id>, Id>;

  std::optional<Team> team_of(const Actor& actor) const {
    const Family::Member& member = *scene_.processes[actor.process].member;
    if (!actor.shape->start) return std::nullopt;
    if (actor.is_main) return Team(member.parent, member.command, *actor.shape->start);
    return Team(member.pid, std::nullopt, *actor.shape->start);
  }

  void prove_outside_waits() {
    std::vector<Actor>& actors = scene_.actors;
    if (std::ranges::all_of(actors, [](const Actor& actor) { return actor.doing() < Doing::outside; }))
      return;
    std::vector<bool> is_busy(scene_.processes.size());  // It or a descendant works, or has asked for work.
    std::vector<Team> teams;
    std::optional<Id> mpi_command;
    for (const Actor& actor : actors) {
      if (actor.doing() == Doing::mpi) mpi_command = member_of(actor.sample).command;
      if (actor.doing() == Doing::lock && actor.holder && actors[*actor.holder].doing() >= Doing::outside)
        actors[*actor.holder].activity->proof = Proof::awaited;
      if (actor.doing() != Doing::work && actor.doing() != Doing::result) continue;
      is_busy[actor.process] = true;
      if (const auto team = team_of(actor); team && (teams.empty() || teams.back() != team))
        teams.push_back(*team);
    }
    std::ranges::sort(teams);
    for (std::size_t index = is_busy.size(); index-- > 0;) {
      if (const auto parent = scene_.processes[index].parent; parent && is_busy[index])
        is_busy[*parent] = true;
    }
    for (const Actor& actor : actors) {
      // A main thread may only be keeping time for its process.
      if (actor.doing() != Doing::outside || (actor.is_main && is_busy[actor.process])) continue;
      Proof& proof = actor.activity->proof;
      if (actor.link) proof = std::max(proof, actor.link->proof);
      if (actor.is_main && mpi_command &&
          (recording_.process_of(scene_.sample_of(actor)).rank ||
           mpi_command == member_of(actor.sample).command))
        proof = Proof::awaited;
      if (const auto team = team_of(actor); team && std::ranges::binary_search(teams, *team))
        proof = std::max(proof, Proof::team);
    }
  }

  const Recording& recording_;
  Scene scene_;
  DoingReader reader_;
  Joiner joiner_;
  JobModel model_;
  std::vector<std::optional<std::size_t>> place_of_pid_;
  std::vector<Id> order_;
  std::vector<std::pair<int, std::size_t>> by_tid_;  // Empty where no thread names what it waits for.
};

}  // namespace

JobModel model_job(Profile& profile) {
  const Recording& recording = profile.recording;
  for (Id id = 0; id < recording.stacks.size(); ++id)
    profile.paths.push_back({id, recording.stacks[id].frames});
  profile.path_of_sample.reserve(recording.samples.size());
  for (const Sample& sample : recording.samples) profile.path_of_sample.push_back(sample.stack);
  const Family family(recording);
  drop_inherited_frames(profile, family);
  const Shapes shapes = read_shapes(profile);

  Modeller modeller(profile, shapes, family);
  std::vector<Id> samples(recording.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  for_each_instant(recording, samples, [&](std::span<const Id> together) { modeller.add_instant(together); });
  return std::move(modeller).finish();
}

}  // namespace stackshot
