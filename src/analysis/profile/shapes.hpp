#pragma once

// What a stack shows by itself: how it waits, whose worker it may be, and whom it may have asked for work.
// Frames are given by their index, innermost first.

#include <cstddef>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/knowledge/pools.hpp"

namespace stackshot {

/// A call into a library in which some worker's stack starts.
struct PoolCall {
  Id pool = 0;
  std::size_t entry = 0;   // The outermost frame inside the call.
  Id site = 0;             // The frame that made it.
  std::optional<Id> body;  // The function that the library is calling back.
  bool is_open = true;     // None of the user's code is inside it.
};

struct Shape {
  bool spins = false;  // It waits even while it runs.
  bool has_own_code = false;
  std::optional<Id> start;     // The function that its thread was started for.
  std::size_t frames = 0;      // Without those that only start a thread or a program.
  std::size_t wait_entry = 0;  // The call by which it waits, as its author would name it.

  // As a worker.
  std::optional<Id> root;       // The library in which it starts.
  std::vector<Id> pools;        // That, and the others that pass it a task.
  std::optional<Id> body;       // The first function inside the root.
  std::size_t body_frames = 0;  // Those up to that function.
  bool has_callback = false;    // The program's code runs inside the root.

  std::vector<PoolCall> calls;  // From the outside in.
};

struct Shapes {
  std::vector<Shape> of_path;
  std::vector<PoolKind> kind_of_pool;
  /// A scheduler's callbacks, each with the frames that are seen to ask for it: directly, and at any depth.
  std::set<std::pair<Id, Id>> asked_by, asked_under;

  bool is_ever_asked_for(Id body) const;
};

/// Also sets each path's `call` and `wait`.
Shapes read_shapes(Profile& profile);

}  // namespace stackshot
