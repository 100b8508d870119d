#include "stackshot/analysis/profile/openmp.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "stackshot/knowledge/openmp.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

using Role = OpenMpRole;

/// A parallel region that a stack has started and not yet left.
struct Region {
  std::size_t fork = 0;  // The index of the runtime's outermost frame.
  Id call = 0;           // The frame that called it.
};

struct Shape {
  std::optional<std::size_t> worker_frames;  // For a worker: how many frames, from the innermost, to keep.
  std::optional<Id> body;                    // The function that a worker runs for the runtime.
  std::vector<Region> regions;
  OpenMpWait wait = OpenMpWait::none;
};

/// Where a worker's region began.
struct Start {
  Id sample = 0;
  std::size_t fork = 0;
};

class Joiner {
 public:
  explicit Joiner(Profile& profile) : profile_(profile), recording_(profile.recording) {
    for (const Function& function : recording_.functions) roles_.push_back(openmp_role(recording_, function));
  }

  void run() {
    if (std::ranges::none_of(roles_, is_runtime)) return;
    for (Path& path : profile_.paths) {
      shapes_.push_back(shape_of(recording_.stacks[path.stack]));
      path.wait = shapes_.back().wait;
    }
    std::map<std::pair<Id, std::uint32_t>, std::vector<Id>> starters;  // By process and instant.
    const auto moment = [&](const Sample& sample) {
      return std::pair(recording_.threads[sample.thread].process, sample.instant);
    };
    for (Id id = 0; id < recording_.samples.size(); ++id) {
      const Sample& sample = recording_.samples[id];
      if (!shapes_[sample.stack].regions.empty()) starters[moment(sample)].push_back(id);
    }
    for (Id id = 0; id < recording_.samples.size(); ++id) {
      const Sample& sample = recording_.samples[id];
      const auto found = starters.find(moment(sample));
      if (!shapes_[sample.stack].worker_frames || found == starters.end()) continue;
      if (const auto start = find_start(id, found->second)) starts_[id] = *start;
    }
    for (const auto& [worker, start] : starts_) join(worker);
  }

 private:
  Id stack_of(Id sample) const { return recording_.samples[sample].stack; }
  Id function_of(Id frame) const { return recording_.frames[frame].function; }

  /// Reads a stack from the outside in, one stretch of the runtime's frames at a time.
  Shape shape_of(const Stack& stack) {
    const std::vector<Id>& frames = stack.frames;
    const auto role = [&](std::size_t index) { return roles_[function_of(frames[index])]; };
    Shape shape;
    bool past_program = stack.end == StackEnd::cut;  // What is missing may be the program's.
    for (std::size_t left = frames.size(); left > 0;) {
      const std::size_t entry = --left;
      past_program |= role(entry) == Role::program;
      if (!is_runtime(role(entry))) continue;
      while (left > 0 && role(left - 1) != Role::program) --left;
      const std::optional<Id> body = left > 0 ? std::optional(function_of(frames[left - 1])) : std::nullopt;

      // GOMP_parallel ends with a jump to the barrier, which leaves an unnamed frame in its place.
      const bool is_outside = !shape.worker_frames && shape.regions.empty();
      const bool ends_region =
          is_outside && (role(entry) == Role::runtime_unnamed || role(entry) == Role::barrier);
      OpenMpWait wait = OpenMpWait::none;
      if (!past_program) {
        shape.worker_frames = body ? left : entry + 1;
        shape.body = body;
        wait = OpenMpWait::for_work;
      } else if (entry + 1 < frames.size() && (role(entry) == Role::fork || ends_region)) {
        shape.regions.push_back({entry, frames[entry + 1]});
        if (body) calls_of_body_[*body].insert(frames[entry + 1]);
        wait = OpenMpWait::barrier;
      } else if (role(entry) != Role::runtime_named) {
        wait = role(entry) == Role::barrier ? OpenMpWait::barrier : OpenMpWait::barrier_or_lock;
      }
      if (!body) shape.wait = wait;
    }
    return shape;
  }

  /// Threads are read one after another, so the starter may be in its next region by then. A body that is
  /// known to belong to other calls shows that.
  bool may_have_started(const Region& region, const Shape& worker) const {
    const auto calls = worker.body ? calls_of_body_.find(*worker.body) : calls_of_body_.end();
    return calls == calls_of_body_.end() || calls->second.contains(region.call);
  }

  std::optional<Start> find_start(Id worker, const std::vector<Id>& starters) const {
    std::optional<Start> start;
    for (const Id starter : starters) {
      for (const Region& region : shapes_[stack_of(starter)].regions) {
        if (starter == worker || !may_have_started(region, shapes_[stack_of(worker)])) continue;
        if (start) return std::nullopt;
        start = {starter, region.fork};
      }
    }
    return start;
  }

  /// The starter of a nested region is itself a worker, so the join goes on through its own starter.
  void join(Id sample) {
    std::vector<Id> frames;
    std::set<Id> seen;
    for (std::optional part = Start{sample, 0}; part;) {
      if (!seen.insert(part->sample).second) return;
      const std::vector<Id>& own = recording_.stacks[stack_of(part->sample)].frames;
      // The runtime's frame is the starter's own business while it waits.
      const bool skips_fork = part->sample != sample && roles_[function_of(own[part->fork])] != Role::fork;
      const auto next = starts_.find(part->sample);
      const std::size_t end =
          next != starts_.end() ? *shapes_[stack_of(part->sample)].worker_frames : own.size();
      frames.insert(frames.end(), own.begin() + std::ptrdiff_t(part->fork + (skips_fork ? 1 : 0)),
                    own.begin() + std::ptrdiff_t(end));
      part = next != starts_.end() ? std::optional(next->second) : std::nullopt;
    }
    const Id stack = stack_of(sample);
    const Shape& worker = shapes_[stack];
    const OpenMpWait wait = worker.wait == OpenMpWait::for_work ? OpenMpWait::barrier : worker.wait;
    profile_.path_of_sample[sample] = joined_.intern(profile_.paths, {stack, frames}, [&] {
      return Path{stack, frames, {}, worker.worker_frames, wait};
    });
  }

  Profile& profile_;
  const Recording& recording_;
  std::vector<Role> roles_;    // By function.
  std::vector<Shape> shapes_;  // By stack.
  std::map<Id, std::set<Id>> calls_of_body_;
  std::map<Id, Start> starts_;  // By the worker's sample.
  Interner<std::pair<Id, std::vector<Id>>> joined_;
};

}  // namespace

std::string_view to_string(OpenMpWait wait) {
  return std::array{"", "waiting at an OpenMP barrier",
                    "waiting at an OpenMP barrier or lock inside a region",
                    "waiting for an OpenMP region to start"}
      .at(static_cast<std::size_t>(wait));
}

void join_openmp_workers(Profile& profile) { Joiner(profile).run(); }

}  // namespace stackshot
