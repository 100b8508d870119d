#pragma once

// A recording as seen through a selection. Every view reads this, so that their numbers agree.
// Samples are referred to by their index in the recording; the id that users see is that plus one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/analysis/names/names.hpp"
#include "stackshot/analysis/profile/activity.hpp"
#include "stackshot/analysis/profile/selection.hpp"
#include "stackshot/knowledge/waits.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// One thing that is ranked: a call site, or under --by a function, a module or an address.
struct Site {
  std::optional<Id> function;  // None under --by module.
  Id module = 0;
  std::optional<Id> file;  // Under --by function, where it is defined.
  std::uint32_t line = 0;
  std::optional<std::uint64_t> address;  // Only where the address is what tells the site apart.
  bool mine = false;
  Language language = Language::native;
};

/// Where an OpenMP thread waits. A stripped runtime does not always show which of two it is.
enum class OpenMpWait : std::uint8_t { none, barrier, barrier_or_lock, for_work };
std::string_view to_string(OpenMpWait wait);

/// A stack as it is analysed: without hidden frames, and a worker's joined to the one that asked for it.
struct Path {
  Id stack = 0;
  std::vector<Id> frames;                // Innermost first.
  std::vector<Id> sites;                 // One for each frame.
  std::optional<std::size_t> joined_at;  // The frames from this index outwards are the asking thread's.
  OpenMpWait wait = OpenMpWait::none;
  WaitCall call = WaitCall::none;            // Judged before any frame is hidden.
  std::vector<std::size_t> joined_again_at;  // Where that thread works for another in turn, and so on.
  bool is_forked = false;                    // The frames that its process inherited are left out.
};

/// What --ignore and --focus say of a path.
enum class Verdict : std::uint8_t { ignored, unmatched, matched };

/// The matched samples that have one path.
struct Trace {
  Id path = 0;
  std::vector<Id> samples;
  double weight = 0;
};

/// Threads that wait on one stack.
struct ThreadGroup {
  Id sample = 0;  // One that shows the stack.
  std::vector<Id> threads;
};

struct Share {
  std::size_t hits = 0;  // Samples.
  double seconds = 0;    // That those stand for: of threads' time, or of the wall clock.
  double value = 0;      // From 0 to 1.
  double low = 0;        // The 95% interval.
  double high = 1;
};

/// A sample's part in its instant.
struct WallPart {
  double seconds = 0;         // Of the wall clock. None for a thread that did not work.
  double working = 0;         // Seconds of its own thread's time that count as work.
  double waiting_caused = 0;  // Seconds of other threads' time.
  bool waits = false;         // It waits for another thread of the job, and not for work that it asked for.
  bool would_work = false;    // It waits, and is not of a pool that is never used.
};

struct WallClock {
  std::vector<WallPart> parts;  // By sample.
  double seconds = 0;           // From --from to --to.
  std::size_t threads = 0;      // Those that ever worked or waited for another.
  double working = 0;           // Threads, on average.
  double waiting = 0;
  bool is_parallel = false;  // Threads work at once or wait for each other, for enough of the time to say so.
};

/// What a rank's own shares are relative to.
struct RankWeight {
  int rank = 0;
  double weight = 0;        // Always of threads' time, waiting included.
  double observations = 0;  // Its instants, or fewer where their weights differ.
};

struct Profile {
  const Recording& recording;
  Selection selection;

  std::vector<FunctionName> names;  // By function.
  std::vector<Site> sites;
  std::vector<Id> site_of_frame;
  std::vector<bool> own_frames;
  std::vector<Path> paths;  // One for each stack, then the joined ones.
  std::vector<Id> path_of_sample;
  std::vector<Verdict> verdicts;  // By path.
  std::shared_ptr<const JobModel> model;

  /// Set by by_wall_clock. The counted samples are then those that work, each weighing its part of an
  /// instant.
  std::optional<WallClock> wall;

  std::vector<Id> listed;   // Samples that pass every option, those of idle threads too.
  std::vector<Id> counted;  // Samples that pass every option but --focus, without those of idle threads.
  std::vector<Id> matched;  // The counted samples that pass --focus.
  std::vector<Trace> traces;

  std::vector<ThreadGroup> idle;  // Those left out, the main thread's group first.
  bool all_idle = false;          // Every thread is idle, so all are counted.

  std::size_t instants = 0;  // Those with a counted sample.
  Share focus;               // The matched samples among the counted.

  // What shares are relative to: the counted samples, or under --relative the matched.
  double total_weight = 0;
  double observations = 0;                 // The intervals' n: instants, or fewer where their weights differ.
  std::vector<RankWeight> weight_by_rank;  // Ascending by rank.
  std::vector<std::optional<Id>> rank_of_thread;  // An index into that.

  const SampleActivity& activity(Id sample) const { return model->activities[sample]; }
  const Path& path_of(const Trace& trace) const { return paths[trace.path]; }
  double weight_of(Id sample) const { return wall ? wall->parts[sample].seconds : thread_time_of(sample); }
  /// The seconds of its own thread's time that a sample stands for. A lone instant, as `dump` takes, stands
  /// for none and must still count.
  double thread_time_of(Id sample) const { return std::max(recording.samples[sample].weight, 1e-9); }

  Share share_of(std::size_t hits, double weight) const;
  /// The arguments are indexes into `traces`, each given once.
  Share share_of(const std::vector<Id>& some_traces) const;
  Share share_of_samples(const std::vector<Id>& samples) const;
  std::vector<Id> samples_of(const std::vector<Id>& some_traces) const;

  /// Short, or under --full-names in full; MODULE+0xADDRESS without a symbol. Not yet printable().
  const std::string& function_name(Id function) const;
  /// The name of its function, or under --by module of its module.
  std::string_view name_of(const Site& site) const;
  /// Its module's name, or for a script its language's.
  std::string_view module_of(const Site& site) const;
  /// FILE:LINE with as much of the path as tells the file apart, or MODULE+0xADDRESS, or MODULE.
  std::string place_of(const Site& site) const;
  bool is_stan_line(const Site& site) const;
  /// The site's line of source without its indentation, or nothing.
  std::string_view source_of(const Site& site) const;

  std::vector<std::string> file_names;  // By file: the shortest end of its path that no other has.
};

/// Shares are of the counted threads' time. The result refers to the recording.
Profile analyze(const Recording& recording, const Selection& selection = {});
Profile analyze(Recording&&, const Selection& = {}) = delete;

/// Counts again, under a selection that differs only in threads, ranks, state, times or idleness.
Profile reselect(Profile profile, const Selection& selection);

/// The same, with shares of the wall clock. Sites and paths keep their ids.
Profile by_wall_clock(Profile profile);

/// From a profile of the wall clock, one that counts the samples that wait for other threads, by their own
/// time. A share's seconds, divided by the clock's, are then a number of threads.
Profile of_waiting(Profile profile);

/// What people are shown: the wall clock, unless the options pick threads or ask for their time.
Profile as_shown(Profile profile);
bool shows_wall_clock(const Selection& selection);

}  // namespace stackshot
