// The evidence that a thread works for another, the strongest first: the other waits for its end; its stack
// starts in a library that just one thread has called; it was started alike with one whose end is awaited;
// its process works for the other.

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "scene.hpp"

namespace stackshot {
namespace {

/// A call that some thread is in.
struct Request {
  std::size_t asker = 0;
  const PoolCall* call = nullptr;
};

/// The one thread that has a claim, where there is just one.
class Sole {
 public:
  void offer(const Link& link) {
    is_shared_ |= link_ && link_->asker != link.asker;
    if (!link_) link_ = link;
  }
  std::optional<Link> link() const { return is_shared_ ? std::nullopt : link_; }
  bool is_offered() const { return link_.has_value(); }

 private:
  std::optional<Link> link_;
  bool is_shared_ = false;
};

/// Threads are mostly started in a loop and awaited in another, so one wait stands for them all.
class Teams {
 public:
  /// The command, and the function that was started.
  using Key = std::pair<Id, std::optional<Id>>;

  void add(const Key& key, std::uint32_t born, const Link& link) {
    Team& team = teams_.try_emplace(key, Team{born}).first->second;
    team.asker.offer({link.asker, link.entry, Proof::team});
  }

  /// One that is older than the awaited thread was started for something else.
  std::optional<Link> find(const Key& key, std::uint32_t born) const {
    const auto team = teams_.find(key);
    return team != teams_.end() && born >= team->second.born ? team->second.asker.link() : std::nullopt;
  }

 private:
  struct Team {
    std::uint32_t born = 0;
    Sole asker;
  };

  std::map<Key, Team> teams_;
};

class AskerSearch {
 public:
  explicit AskerSearch(Scene& scene)
      : scene_(scene), actors_(scene.actors), requests_(scene.processes.size()) {
    for (std::size_t index = 0; index < actors_.size(); ++index) {
      // MPI's own threads serve no one call.
      if (actors_[index].doing() == Doing::mpi) continue;
      for (const PoolCall& call : actors_[index].shape->calls)
        requests_[actors_[index].process].push_back({index, &call});
    }
  }

  void run() {
    for (std::size_t index = 0; index < scene_.processes.size(); ++index) {
      Troupe& process = scene_.processes[index];
      if (!process.link && !process.parent) process.link = orphans_caller(process);
      if (process.end - process.first > 1) link_threads(process, requests_[index]);
      if (!process.children.empty()) link_children(index);
      for (Actor& actor : scene_.threads_of(process)) {
        if (actor.link || !process.link || actor.doing() == Doing::spare) continue;
        actor.link = process.link;
        if (!actor.is_main) actor.link->proof = Proof::none;
      }
    }
  }

 private:
  std::uint32_t born(const Actor& actor) const { return scene_.family.born[scene_.sample_of(actor).thread]; }
  PoolKind kind_of(Id pool) const { return scene_.shapes.kind_of_pool[pool]; }
  Link link_to(std::size_t waiter) const {
    return {waiter, actors_[waiter].shape->wait_entry, Proof::awaited};
  }

  /// Whether a call shows enough. Any library may have a thread that works on while a caller drops in.
  bool may_ask(const Request& request, const Actor& worker) const {
    const Actor& asker = actors_[request.asker];
    const Shape& shape = *worker.shape;
    const PoolCall& call = *request.call;
    if (&asker == &worker || std::ranges::find(shape.pools, call.pool) == shape.pools.end()) return false;
    const bool is_beside = asker.process == worker.process;
    if (kind_of(call.pool) == PoolKind::scheduler) return is_beside && shape.root == call.pool;
    const bool is_serving = kind_of(call.pool) == PoolKind::serving;
    const bool waits =
        asker.doing() == Doing::peer || scene_.profile.paths[asker.path].call == WaitCall::timed;
    if (call.is_open && (is_serving || (waits && !asker.holder))) return true;
    if (!is_beside || shape.root != call.pool) return false;
    // The caller takes a part of the same work.
    return shape.has_callback ? call.body == shape.body && shape.body == shape.start && shape.has_own_code
                              : call.is_open && asker.doing() == Doing::work && worker.doing() == Doing::work;
  }

  /// Threads are read one after another, so the caller may be in its next loop by then. A body that is known
  /// to belong to other calls shows that.
  void keep_those_for_body(std::vector<Request>& requests, const Shape& worker) const {
    const Shapes& shapes = scene_.shapes;
    if (!worker.body || !worker.root || kind_of(*worker.root) != PoolKind::scheduler ||
        !shapes.is_ever_asked_for(*worker.body))
      return;
    const auto is_in = [&](const auto& facts) {
      return [&](const Request& request) { return facts.contains({*worker.body, request.call->site}); };
    };
    const auto& facts =
        std::ranges::any_of(requests, is_in(shapes.asked_by)) ? shapes.asked_by : shapes.asked_under;
    std::erase_if(requests, std::not_fn(is_in(facts)));
  }

  Sole callers_of(const Actor& worker, const std::vector<Request>& requests) {
    const Shape& shape = *worker.shape;
    // A team's threads wait for each other at its barrier. Other workers without a task serve nobody.
    const bool is_in_team = scene_.profile.paths[worker.path].wait != OpenMpWait::none;
    if (shape.pools.empty() || worker.doing() == Doing::listening ||
        (worker.doing() == Doing::spare && !is_in_team))
      return {};
    fitting_.clear();
    std::ranges::copy_if(requests, std::back_inserter(fitting_),
                         [&](const Request& one) { return may_ask(one, worker); });
    keep_those_for_body(fitting_, shape);
    // What a pool's own workers ask of it is a part of what they were asked.
    const auto is_nested = [&](const Request& one) {
      return actors_[one.asker].shape->root == one.call->pool;
    };
    if (!std::ranges::all_of(fitting_, is_nested) && (shape.body || !is_in_team))
      std::erase_if(fitting_, is_nested);
    Sole sole;
    for (const auto& [asker, call] : fitting_) {
      const bool is_scheduled = kind_of(call->pool) == PoolKind::scheduler;
      const bool has_task = shape.has_own_code || shape.body;
      sole.offer({asker, call->entry, has_task ? Proof::awaited : Proof::none, call->is_open, is_scheduled});
    }
    return sole;
  }

  void link_threads(Troupe& process, const std::vector<Request>& requests) {
    std::map<std::size_t, Sole> joined;
    Teams teams;
    for (std::size_t index = process.first; index < process.end; ++index) {
      const Actor& waiter = actors_[index];
      if (waiter.wish != Wish::thread || !waiter.holder) continue;
      const Actor& held = actors_[*waiter.holder];
      joined[*waiter.holder].offer(link_to(index));
      if (held.shape->start) teams.add({0, held.shape->start}, born(held), link_to(index));
    }
    for (std::size_t index = process.first; index < process.end; ++index) {
      Actor& actor = actors_[index];
      if (actor.is_main || actor.doing() == Doing::listening) continue;
      const bool has_task = actor.doing() != Doing::spare;
      if (const auto found = joined.find(index); found != joined.end() && has_task)
        actor.link = found->second.link();
      if (!actor.link) actor.link = callers_of(actor, requests).link();
      if (!actor.link && has_task) actor.link = teams.find({0, actor.shape->start}, born(actor));
      if (actor.link && actor.link->asker == index) actor.link.reset();
    }
  }

  Teams::Key team_of(const Troupe& process) const {
    const Actor& actor = actors_[process.main.value_or(process.first)];
    // A shell is at any of its functions, and a program that is starting is not yet in its own.
    return {process.member->command,
            process.member->forks > 0 && !process.member->is_launcher ? actor.shape->start : std::nullopt};
  }

  std::uint32_t born(const Troupe& process) const {
    return born(actors_[process.main.value_or(process.first)]);
  }

  /// The nearest ancestor that is in the worker's library, since a pool may fork from a server of its own.
  std::optional<Link> pools_caller(const Troupe& process) {
    for (auto above = process.parent; above && process.main; above = scene_.processes[*above].parent) {
      if (const Sole sole = callers_of(actors_[*process.main], requests_[*above]); sole.is_offered())
        return sole.link();
    }
    return std::nullopt;
  }

  /// A worker that was started in the background has lost its parent, but is still of the command's job.
  std::optional<Link> orphans_caller(const Troupe& process) {
    if (!process.main || &process == &scene_.processes.front()) return std::nullopt;
    const Actor& worker = actors_[*process.main];
    const Recording& recording = scene_.profile.recording;
    if (!worker.shape->root || kind_of(*worker.shape->root) != PoolKind::serving ||
        !recording.windows[recording.process_of(scene_.sample_of(worker)).window].whole_run)
      return std::nullopt;
    std::vector<Request> all;
    for (const std::vector<Request>& some : requests_) all.insert(all.end(), some.begin(), some.end());
    return callers_of(worker, all).link();
  }

  void link_children(std::size_t index) {
    const Troupe& parent = scene_.processes[index];
    // What a launcher's children do is done for whoever started it, and its own frames tell nothing.
    std::optional<Link> inherited = parent.link;
    if (inherited && (!parent.member->is_launcher || parent.children.size() > 1))
      inherited->proof = Proof::none;
    std::map<std::size_t, Sole> awaited;
    std::map<std::size_t, Sole> piped;  // Another thread may pass a child's output on while one waits for it.
    Teams teams;
    Sole any;
    Sole unsure;  // Older recordings do not name the child.
    for (std::size_t at = parent.first; at < parent.end && !parent.member->is_launcher; ++at) {
      const Actor& waiter = actors_[at];
      if (waiter.wish != Wish::child && waiter.wish != Wish::pipe) continue;
      const std::optional<int> named = scene_.sample_of(waiter).waits_for;
      Link loose = link_to(at);
      if (parent.children.size() > 1) loose.proof = Proof::none;
      if (!named || named == kAnyChild) (named ? any : unsure).offer(loose);
      if (!waiter.holder) continue;
      const Troupe& child = scene_.processes[actors_[*waiter.holder].process];
      (waiter.wish == Wish::pipe ? piped : awaited)[actors_[*waiter.holder].process].offer(link_to(at));
      teams.add(team_of(child), born(child), link_to(at));
    }
    std::vector<Troupe*> left;
    for (const std::size_t at : parent.children) {
      Troupe& child = scene_.processes[at];
      if (const auto found = awaited.find(at); found != awaited.end()) child.link = found->second.link();
      if (!child.link) child.link = pools_caller(child);
      if (const auto found = piped.find(at); !child.link && found != piped.end())
        child.link = found->second.link();
      if (!child.link) child.link = teams.find(team_of(child), born(child));
      if (!child.link) child.link = any.link();
      if (!child.link && !(child.main && actors_[*child.main].doing() == Doing::spare))
        left.push_back(&child);
    }
    const bool is_one_team =
        std::ranges::all_of(left, [&](const Troupe* one) { return team_of(*one) == team_of(*left[0]); });
    for (Troupe* child : left) child->link = is_one_team && unsure.link() ? unsure.link() : inherited;
  }

  Scene& scene_;
  std::vector<Actor>& actors_;
  std::vector<std::vector<Request>> requests_;  // By process.
  std::vector<Request> fitting_;
};

}  // namespace

void find_askers(Scene& scene) { AskerSearch(scene).run(); }

}  // namespace stackshot
