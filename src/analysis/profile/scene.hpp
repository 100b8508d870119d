#pragma once

// One instant while it is being worked out. Threads and processes are given by their places in it.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "family.hpp"
#include "shapes.hpp"

namespace stackshot {

/// What a wait is known to be for, where that is work.
enum class Wish : std::uint8_t { none, thread, child, pipe /* Whose far end a child has. */ };

/// Whom a thread works for.
struct Link {
  std::size_t asker = 0;
  std::size_t entry = 0;  // The asker's innermost frame that the two have in common.
  Proof proof = Proof::none;
  bool is_open = true;        // The asker is not busy with the user's code itself.
  bool is_scheduled = false;  // By a scheduler, whose frames tell nothing.
};

struct Actor {
  Id sample = 0;
  Id path = 0;  // Before any join.
  std::size_t process = 0;
  const Shape* shape = nullptr;
  SampleActivity* activity = nullptr;
  bool is_main = false;
  Wish wish = Wish::none;
  std::optional<std::size_t> holder;
  std::optional<Link> link;

  Doing doing() const { return activity->doing; }
};

struct Troupe {
  const Family::Member* member = nullptr;
  std::size_t first = 0, end = 0;  // Its threads.
  std::optional<std::size_t> main;
  std::optional<std::size_t> parent;  // Before it.
  std::vector<std::size_t> children;
  std::optional<Link> link;  // For the process as a whole.
};

struct Scene {
  const Profile& profile;
  const Shapes& shapes;
  const Family& family;
  std::vector<Actor> actors;
  std::vector<Troupe> processes;

  const Sample& sample_of(const Actor& actor) const { return profile.recording.samples[actor.sample]; }
  std::span<Actor> threads_of(const Troupe& process) {
    return std::span(actors).subspan(process.first, process.end - process.first);
  }
};

/// Sets the links of threads and processes, wherever just one thread can have asked for their work.
void find_askers(Scene& scene);

}  // namespace stackshot
