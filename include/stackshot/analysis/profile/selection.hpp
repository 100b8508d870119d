#pragma once

// The user's choice of what counts.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/recording/recording.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {

enum class RankBy : std::uint8_t { site, function, module, address };

/// What --by ranks in place of code.
enum class Owner : std::uint8_t { process, thread };

struct Selection {
  RankBy by = RankBy::site;
  std::vector<Pattern> focus;  // Outermost first.
  bool relative = false;
  std::vector<Pattern> ignore;
  std::vector<Pattern> hide;
  std::vector<std::string> threads;  // Names or ids. Empty for all.
  std::vector<int> ranks;            // Empty for all.
  std::optional<ThreadState> state;
  std::optional<double> from, to;  // Seconds since the sample's window opened.
  bool idle = false;
  std::vector<Pattern> mine;  // Empty to tell the user's code by where it lies.
  bool full_names = false;
  bool interpreter_frames = false;  // In place of the script's.
  bool thread_time = false;         // For people too, shares are of all threads' time, not of the wall clock.
  std::optional<Owner> owner;
  std::set<std::string> idle_waits;  // Where threads are idle in a recording that this one is compared with.

  bool includes_time(double time) const { return time >= from.value_or(time) && time <= to.value_or(time); }
};

}  // namespace stackshot
