#pragma once

// What a reader should know about the evidence before trusting its ranking.

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// The counted samples whose walk did not end plainly, for one reason.
struct StackFault {
  StackEnd end = StackEnd::cut;
  std::string reason;
  std::size_t samples = 0;
};

struct Overview {
  std::vector<Id> processes;    // Those with a counted sample.
  std::size_t threads = 0;      // Likewise.
  std::vector<Id> taking_part;  // Those processes, and the ones that only wait for them.
  std::size_t idle_threads = 0;
  /// Idle threads that came and went, as those that serve one request each do, where they waited for long
  /// enough to change the ranking.
  std::size_t brief_idle_threads = 0;
  /// The windows' totals. Windows that overlap, as those of ranks do, add their common time once.
  Window window;
  std::size_t cut = 0;
  std::size_t inferred = 0;
  std::size_t joined = 0;
  std::vector<StackFault> faults;          // The most frequent first.
  std::vector<Id> programs_without_lines;  // Modules.
  std::vector<Id> newer_sources;           // The user's files that changed after the build.
  /// The first and last of each run of ranks that has no sample, below the highest of several that do.
  std::vector<std::pair<int, int>> missing_ranks;
  std::size_t all_instants = 0;  // Also those at which no thread is counted.
  bool covers_window = false;    // Nearly all of them have a counted sample.
  /// One thread does the work at any instant, so that removing a share f gives a speed-up of 1/(1-f).
  bool is_serial = false;
  bool counts_whole_job = false;  // No option leaves a part of its time out, and no rank is missing.
  Usage usage;                    // Of the threads that are counted, or wait for those.
  std::size_t running = 0;   // Threads at once at the busier instants, whether they had a processor or not.
  std::vector<Id> commands;  // The processes whose parent is not in the recording.
  std::vector<Id> bad_ends;  // The commands that failed, and any other process that crashed.
  std::vector<Id> deadlock;  // The samples of a cycle that was still there at its window's last instant.
  bool waits_for_unseen_children = false;  // For most of the time, and none of them was recorded.
};

Overview overview_of(const Profile& profile);

/// The part of the windows' time that missed instants left without samples.
double missed_part(const Recording& recording);

/// The user's files, among those of these sites, that changed after the build.
std::vector<Id> newer_sources(const Profile& profile, const std::vector<Id>& sites);

}  // namespace stackshot
