#pragma once

// How a recording's processes and threads are related. None of it depends on what a sample shows.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// A process id of one window. An exec leaves it the same.
using Pid = Id;

struct Family {
  struct Member {
    Pid pid = 0;  // A parent's is less than its children's.
    std::optional<Pid> parent;
    bool has_children = false;
    bool is_launcher = false;
    std::size_t forks = 0;  // How many forks without an exec lie between it and its program's start.
    Id command = 0;         // Equal for equal names.
  };

  explicit Family(const Recording& recording);

  std::vector<Member> of_process;
  std::vector<std::uint32_t> born;  // By thread, its first instant.
  std::size_t pids = 0;
};

/// Gives each sample of a forked process a path without the frames that it only inherited, where the
/// function that forked is on its stack.
void drop_inherited_frames(Profile& profile, const Family& family);

}  // namespace stackshot
