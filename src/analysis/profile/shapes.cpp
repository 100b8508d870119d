#include "shapes.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/mpi.hpp"
#include "stackshot/knowledge/openmp.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

/// What a function says of the stacks that it is on.
struct Clue {
  std::optional<Id> library;
  bool is_plumbing = false;
  bool is_wait_plumbing = false;  // A wait may lie outside it and still be all that the thread does.
  WaitCall call = WaitCall::none;
  OpenMpRole openmp = OpenMpRole::program;
  bool is_named = false;
  bool is_standard_mpi = false;
  bool is_worker_command = false;
  bool runs_task = false;
  bool awaits_future = false;
};

class ShapeReader {
 public:
  explicit ShapeReader(Profile& profile) : profile_(profile), recording_(profile.recording) {
    for (Id id = 0; id < recording_.functions.size(); ++id) clues_.push_back(clue_for(id));
  }

  Shapes run() && {
    for (Path& path : profile_.paths) {
      path.call = wait_call_on(path);
      shapes_.of_path.push_back(shape_of(path));
    }
    std::vector<bool> has_workers(shapes_.kind_of_pool.size());
    for (const Shape& shape : shapes_.of_path) {
      for (const Id pool : shape.pools) has_workers[pool] = true;
    }
    for (Shape& shape : shapes_.of_path) {
      std::erase_if(shape.calls, [&](const PoolCall& call) { return !has_workers[call.pool]; });
      learn_bodies(shape.calls);
    }
    return std::move(shapes_);
  }

 private:
  /// Some adjacent frames of one library, with any plumbing between them.
  struct Stretch {
    Id pool = 0;
    std::size_t entry = 0;
    bool is_root = false;
    bool is_call = false;  // It is the last of the shape's calls.
  };

  Id pool_named(const std::string& name, PoolKind kind = PoolKind::unknown) {
    return pool_ids_.intern(shapes_.kind_of_pool, name, [&] { return kind; });
  }

  Clue clue_for(Id id) {
    const Function& function = recording_.functions[id];
    const Module& module = recording_.modules[function.module];
    const std::string& name = profile_.names[id].plain;
    const Library library = library_of(recording_, function, name, function.file.has_value());
    const OpenMpRole openmp = openmp_role(recording_, function);
    const bool is_mpi = is_mpi_call(name, module.is_program) && is_mpi_wait(name);
    return {.library =
                library.name.empty() ? std::nullopt : std::optional(pool_named(library.name, library.kind)),
            .is_plumbing = library.is_plumbing,
            .is_wait_plumbing = is_runtime_module(module) || is_runtime(openmp) || name.starts_with('_') ||
                                name.find("futex") != std::string::npos,
            .call = is_mpi ? WaitCall::mpi : wait_call_of(name),
            .openmp = openmp,
            .is_named = !function.name.empty(),
            .is_standard_mpi = is_mpi && is_mpi_call(name, true),
            .is_worker_command = function.language == Language::r && library.kind == PoolKind::serving &&
                                 is_worker_command(name),
            .runs_task = runs_packaged_task(name),
            .awaits_future = awaits_future(name)};
  }

  Id function_of(Id frame) const { return recording_.frames[frame].function; }
  const Clue& clue_of(Id frame) const { return clues_[function_of(frame)]; }
  PoolKind kind_of(Id pool) const { return shapes_.kind_of_pool[pool]; }

  /// A pool that is known stays one where the user has built it.
  bool is_own(Id frame) const {
    const std::optional<Id> library = clue_of(frame).library;
    return profile_.own_frames[frame] && (!library || kind_of(*library) == PoolKind::unknown);
  }

  bool is_plumbing(Id frame) const {
    return !is_own(frame) &&
           (clue_of(frame).is_plumbing || recording_.frames[frame].role == FrameRole::interpreter);
  }

  /// The outermost wait in the run of plumbing at the leaf, unless MPI or a script's wait lies outside it.
  WaitCall wait_call_on(const Path& path) const {
    WaitCall call = WaitCall::none;
    bool is_at_leaf = true;
    bool is_in_library = true;
    for (const Id frame : path.frames) {
      const Clue& clue = clue_of(frame);
      is_in_library &= !profile_.own_frames[frame];
      if (clue.is_standard_mpi || (is_in_library && clue.call == WaitCall::mpi)) return WaitCall::mpi;
      if (!is_in_library) continue;
      const bool is_scripts = is_script(recording_.functions[function_of(frame)].language);
      // A thread that wants the GIL back has done with any other wait.
      if (clue.call != WaitCall::none && (is_scripts ? call != WaitCall::lock : is_at_leaf)) call = clue.call;
      is_at_leaf &= clue.is_wait_plumbing;
    }
    return call;
  }

  /// Reads a stack from the outside in.
  Shape shape_of(Path& path) {
    const std::vector<Id>& frames = path.frames;
    const auto command = std::ranges::find_if(frames, [&](Id id) { return clue_of(id).is_worker_command; });
    Shape shape;
    std::optional<Stretch> stretch;
    std::optional<Id> caller;  // The last own frame since a scheduler's.
    std::size_t closed = 0;    // Calls that have own code inside.
    // What is missing may be the program's.
    bool is_at_start = recording_.stacks[path.stack].end != StackEnd::cut;
    for (std::size_t index = std::min(frames.size(), std::size_t(command - frames.begin()) + 1);
         index-- > 0;) {
      const Id frame = frames[index];
      if (is_plumbing(frame)) continue;
      static constexpr std::optional<Id> kNone;
      const std::optional<Id>& library = is_own(frame) ? kNone : clue_of(frame).library;
      if (stretch && library == stretch->pool) continue;
      if (shape.frames == 0) shape.frames = index + 1;
      if (stretch && stretch->is_call) shape.calls.back().body = function_of(frame);
      if (stretch && stretch->is_root)
        std::tie(shape.body, shape.body_frames) = std::pair(function_of(frame), index + 1);
      stretch.reset();
      if (is_own(frame) ? !shape.has_own_code : !shape.start) shape.start = function_of(frame);
      if (is_own(frame)) {
        shape.has_own_code = true;
        caller = frame;
        closed = shape.calls.size();
      }
      shape.has_callback |= shape.root && !library;
      if (library) {
        stretch = {*library, index, is_at_start};
        enter(shape, *stretch, frames, caller);
        if (kind_of(*library) == PoolKind::scheduler) caller.reset();
      }
      is_at_start = false;
    }
    for (std::size_t index = 0; index < closed; ++index) shape.calls[index].is_open = false;
    if (shape.frames == 0) shape.frames = frames.size();
    if (recording_.stacks[path.stack].end == StackEnd::cut) shape.start.reset();
    if (stretch) judge_leaf(shape, *stretch, path);
    shape.spins |= path.call == WaitCall::spin;
    shape.wait_entry = wait_entry_of(frames);
    add_future_and_file(shape, path);
    return shape;
  }

  void enter(Shape& shape, Stretch& stretch, const std::vector<Id>& frames, std::optional<Id> caller) const {
    if (stretch.is_root) shape.root = stretch.pool;
    if (shape.root && !shape.has_callback) shape.pools.push_back(stretch.pool);
    if (stretch.is_root || stretch.entry + 1 == frames.size()) return;
    const OpenMpRole role = clue_of(frames[stretch.entry]).openmp;
    // GOMP_parallel ends with a jump to the barrier, which leaves an unnamed frame in its place.
    const bool ends_region = is_runtime(role) && role != OpenMpRole::runtime_named &&
                             shape.root != stretch.pool &&
                             std::ranges::count(shape.calls, stretch.pool, &PoolCall::pool) == 0;
    if (is_runtime(role) && role != OpenMpRole::fork && !ends_region) return;
    // That frame is the starter's own business while it waits.
    const std::size_t entry = stretch.entry + (is_runtime(role) && role != OpenMpRole::fork ? 1 : 0);
    shape.calls.push_back({stretch.pool, entry, caller.value_or(frames[stretch.entry + 1])});
    stretch.is_call = true;
  }

  /// For a stack that ends in this library, or in plumbing below it.
  void judge_leaf(Shape& shape, const Stretch& stretch, Path& path) const {
    const Clue& entry = clue_of(path.frames[stretch.entry]);
    if (kind_of(stretch.pool) != PoolKind::scheduler) {
      // The loop in which a worker looks for a task.
      shape.spins = stretch.is_root && stretch.entry == 0 && kind_of(stretch.pool) == PoolKind::serving;
      return;
    }
    // A task that ends with a jump, as to exp(), leaves no frame of its own.
    for (const Id frame : path.frames) {
      if (!is_plumbing(frame)) break;
      if (clue_of(frame).openmp != OpenMpRole::system) return;
    }
    if (!is_runtime(entry.openmp)) {
      shape.spins = stretch.is_root || !entry.is_named || entry.call == WaitCall::spin;
      return;
    }
    path.wait = stretch.is_root                                          ? OpenMpWait::for_work
                : stretch.is_call || entry.openmp == OpenMpRole::barrier ? OpenMpWait::barrier
                : entry.openmp == OpenMpRole::runtime_named              ? OpenMpWait::none
                                                                         : OpenMpWait::barrier_or_lock;
    shape.spins = path.wait != OpenMpWait::none;
  }

  /// What the user's innermost line called, or without such a line what the plumbing was called for.
  std::size_t wait_entry_of(const std::vector<Id>& frames) const {
    auto caller = std::ranges::find_if(frames, [&](Id id) { return is_own(id); });
    if (caller == frames.end())
      caller = std::ranges::find_if(frames, [&](Id id) { return !is_plumbing(id); });
    if (caller == frames.end()) return 0;
    for (auto callee = caller; callee != frames.begin();) {
      if (recording_.frames[*--callee].role != FrameRole::interpreter)
        return std::size_t(callee - frames.begin());
    }
    return std::size_t(caller - frames.begin());
  }

  /// A pool of the user's own is no library. It shows by its futures, or by having a source file to itself.
  void add_future_and_file(Shape& shape, const Path& path) {
    const std::vector<Id>& frames = path.frames;
    const auto file_of = [&](Id frame) {
      return is_own(frame) ? recording_.frames[frame].file : std::nullopt;
    };
    const auto pool_of = [&](Id file) { return pool_named(recording_.files[file].path); };
    if (std::ranges::any_of(frames, [&](Id id) { return clue_of(id).runs_task; }))
      shape.pools.push_back(pool_named("std::future"));
    const auto inner = std::find_if(frames.begin(), frames.end(), file_of);
    if (inner == frames.end()) return;
    const bool waits = path.call == WaitCall::condition || path.call == WaitCall::timed;
    if (waits && std::any_of(frames.begin(), inner, [&](Id id) { return clue_of(id).awaits_future; }))
      shape.calls.push_back({pool_named("std::future"), shape.wait_entry, *inner});
    const Id first_file = *file_of(*std::find_if(frames.rbegin(), frames.rend(), file_of));
    if (first_file != file_of(*inner) && recording_.stacks[path.stack].end != StackEnd::cut)
      shape.pools.push_back(pool_of(first_file));
    const auto outer = std::find_if(inner, frames.end(),
                                    [&](Id id) { return file_of(id) && file_of(id) != file_of(*inner); });
    if (waits && outer != frames.end())
      shape.calls.push_back({pool_of(*file_of(*inner)), std::size_t(outer - frames.begin()) - 1, *outer});
  }

  void learn_bodies(const std::vector<PoolCall>& calls) {
    std::set<Id> outer_sites;
    for (const PoolCall& call : calls) {
      if (kind_of(call.pool) != PoolKind::scheduler) continue;
      outer_sites.insert(call.site);
      if (!call.body) continue;
      shapes_.asked_by.emplace(*call.body, call.site);
      for (const Id site : outer_sites) shapes_.asked_under.emplace(*call.body, site);
    }
  }

  Profile& profile_;
  const Recording& recording_;
  Interner<std::string> pool_ids_;
  Shapes shapes_;
  std::vector<Clue> clues_;  // By function.
};

}  // namespace

bool Shapes::is_ever_asked_for(Id body) const {
  const auto first = asked_by.lower_bound({body, 0});
  return first != asked_by.end() && first->first == body;
}

std::string_view to_string(OpenMpWait wait) {
  return std::array{"", "waiting at an OpenMP barrier",
                    "waiting at an OpenMP barrier or lock inside a region",
                    "waiting for an OpenMP region to start"}
      .at(static_cast<std::size_t>(wait));
}

Shapes read_shapes(Profile& profile) { return ShapeReader(profile).run(); }

}  // namespace stackshot
