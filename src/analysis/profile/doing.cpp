#include "doing.hpp"

namespace stackshot {

DoingReader::DoingReader(const Profile& profile, const Shapes& shapes, const Family& family)
    : profile_(profile),
      recording_(profile.recording),
      shapes_(shapes),
      family_(family),
      by_call_(recording_.syscalls.size()),
      by_object_(recording_.objects.size()) {}

Blocker DoingReader::blocker(const Sample& sample) {
  if (!sample.syscall || sample.waits_for) return blocker_of(recording_, sample);
  if (!sample.object) {
    std::optional<Blocker>& known = by_call_[*sample.syscall];
    return known ? *known : known.emplace(blocker_of(recording_, sample));
  }
  auto& known = by_object_[*sample.object];
  if (!known || known->first != *sample.syscall) known = {*sample.syscall, blocker_of(recording_, sample)};
  return known->second;
}

/// It is in the library that started it, and in nothing else. A program too may start in a library.
bool DoingReader::is_idle_worker(const Actor& actor) const {
  const Shape& shape = *actor.shape;
  return shape.root && !shape.body &&
         (!actor.is_main || shapes_.kind_of_pool[*shape.root] == PoolKind::serving);
}

std::pair<Doing, Wish> DoingReader::read(const Actor& actor) {
  const Sample& sample = recording_.samples[actor.sample];
  const WaitCall call = profile_.paths[actor.path].call;
  if (call == WaitCall::mpi) return {Doing::mpi, Wish::none};
  if (actor.shape->spins) return {is_idle_worker(actor) ? Doing::spare : Doing::peer, Wish::none};
  if (sample.in_page_fault) return {Doing::work, Wish::none};
  Blocker by = blocker(sample);
  // Some kernels do not tell the system call.
  if (!sample.syscall && sample.state == ThreadState::blocked && call != WaitCall::none) by = Blocker::thread;
  if (sample.state == ThreadState::running || (sample.state == ThreadState::stopped && !sample.syscall)) {
    // On a busy machine a thread is seen between its waking and its return, with no work yet to do.
    const bool is_waking =
        by == Blocker::thread ? call == WaitCall::lock || call == WaitCall::timed : by == Blocker::sleep;
    if (!is_waking) return {Doing::work, Wish::none};
  }
  const Family::Member& process = family_.of_process[recording_.threads[sample.thread].process];
  if (by == Blocker::child || (call == WaitCall::child && by != Blocker::disk) ||
      (process.is_launcher && actor.is_main && by != Blocker::file_lock))
    return {Doing::peer, Wish::child};
  if (by == Blocker::pipe && sample.waits_for && !is_idle_worker(actor)) return {Doing::peer, Wish::pipe};
  if (by == Blocker::thread && call == WaitCall::join) return {Doing::peer, Wish::thread};
  return {blocked(actor, process, by), Wish::none};
}

Doing DoingReader::blocked(const Actor& actor, const Family::Member& process, Blocker blocker) const {
  const Sample& sample = recording_.samples[actor.sample];
  const WaitCall call = profile_.paths[actor.path].call;
  const bool has_relatives = process.parent || process.has_children;
  if (blocker == Blocker::thread && (call == WaitCall::lock || sample.waits_for)) return Doing::lock;
  if (blocker == Blocker::file_lock) return sample.waits_for || has_relatives ? Doing::lock : Doing::outside;
  if (process.is_launcher) return Doing::spare;
  if (blocker == Blocker::sleep || blocker == Blocker::disk) return Doing::outside;
  if (is_idle_worker(actor)) return Doing::spare;
  switch (blocker) {
    case Blocker::thread:
      // A wait with a time limit is also a way to sleep.
      return call == WaitCall::timed && actor.shape->has_own_code ? Doing::listening : Doing::peer;
    case Blocker::spawn:
      return Doing::peer;
    case Blocker::pipe:
      return has_relatives ? Doing::peer : Doing::listening;
    case Blocker::poll:
      return sample.object || actor.shape->has_own_code || actor.is_main ? Doing::outside : Doing::listening;
    case Blocker::request:
    case Blocker::event:
      return Doing::listening;
    default:
      return Doing::outside;
  }
}

}  // namespace stackshot
