// Each thread merges a batch of neighbouring files, and the batches are merged in order. A table's entries
// are numbered as they are first met, so every way of grouping the same files gives the same recording.

#include "stackshot/recording/merge.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "reader.hpp"
#include "stackshot/recording/builder.hpp"
#include "stackshot/recording/excerpt.hpp"
#include "stackshot/support/parallel.hpp"

namespace stackshot {
namespace {

/// Ranks share most of their code, so a batch this large is far quicker to merge than its files are to read.
constexpr std::size_t kMostFilesInBatch = 1024;
constexpr std::size_t kBatchesForProcessor = 4;

/// A job can lose thousands of files at once, and their names would push the report off the screen.
class Warnings {
 public:
  void add(const std::string& message, std::string_view detail) {
    if (++count_ <= kMostTold) tell("warning: " + message, detail);
  }
  void tell_of_rest() const {
    if (count_ > kMostTold) tell(fmt::format("warning: there are {} more such files", count_ - kMostTold));
  }

 private:
  static constexpr std::size_t kMostTold = 10;
  std::size_t count_ = 0;
};

struct Input {
  const std::string* path = nullptr;
  std::string problem;  // Why it could not be read, or empty.
  std::size_t windows = 0;
  std::size_t files = 1;
  std::size_t unreadable = 1;
};

struct Batch {
  std::vector<Input> inputs;
  Recording recording;
};

std::vector<Input> distinct_inputs(const std::vector<std::string>& paths, Warnings& warnings) {
  std::vector<Input> inputs;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& path : paths) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second) {
      inputs.push_back({&path});
    } else {
      warnings.add(path + " is named twice", "Its samples count once.");
    }
  }
  return inputs;
}

Batch read_batch(std::span<const Input> inputs) {
  Batch batch{{inputs.begin(), inputs.end()}};
  RecordingReader reader;
  RecordingBuilder builder;
  for (Input& input : batch.inputs) {
    try {
      const Merged& one = reader.load(*input.path);
      input = {input.path, "", one.recording.windows.size(), one.files, one.unreadable};
      builder.merge(one.recording);
    } catch (const Error& error) {
      input.problem = error.what();
    }
  }
  batch.recording = std::move(builder).finish();
  return batch;
}

/// A window's start and length, and the host, PID and rank of its first process.
using WindowIdentity = std::tuple<double, double, std::string, int, std::optional<int>>;

/// Nothing for a window that does not say when or of what it was.
std::vector<std::optional<WindowIdentity>> identify_windows(const Recording& recording) {
  std::vector<std::optional<WindowIdentity>> identities(recording.windows.size());
  for (const Process& process : recording.processes) {
    const Window& window = recording.windows[process.window];
    if (window.started > 0 && !identities[process.window])
      identities[process.window] = {window.started, window.duration, process.host, process.pid, process.rank};
  }
  return identities;
}

class Merger {
 public:
  explicit Merger(Warnings& warnings) : warnings_(warnings) {}

  void add(Batch batch) {
    const auto identities = identify_windows(batch.recording);
    std::vector<bool> is_new;
    for (const Input& input : batch.inputs) {
      if (!input.problem.empty()) warnings_.add(input.problem, "Its samples are left out.");
      const auto fresh = mark_new(std::span(identities).subspan(is_new.size(), input.windows), input, is_new);
      if (fresh == 0 && input.problem.empty()) continue;
      files_ += input.files;
      unreadable_ += input.unreadable;
    }
    if (std::ranges::find(is_new, false) != is_new.end())
      batch.recording = only_windows(batch.recording, is_new);
    builder_.merge(batch.recording);
  }

  Merged finish() && { return {std::move(builder_).finish(), files_, unreadable_}; }

 private:
  /// A folder may hold a merged or compressed file beside those that it was made from. Appends a mark for
  /// each of the input's windows, and gives the number of new ones.
  std::size_t mark_new(std::span<const std::optional<WindowIdentity>> windows, const Input& input,
                       std::vector<bool>& is_new) {
    const std::string* earlier = nullptr;
    std::size_t fresh = 0;
    for (const std::optional<WindowIdentity>& window : windows) {
      const std::string* first =
          window ? first_path_.try_emplace(*window, input.path).first->second : input.path;
      is_new.push_back(first == input.path);
      if (first == input.path) {
        ++fresh;
      } else {
        earlier = first;
      }
    }
    if (earlier != nullptr)
      warnings_.add(fmt::format("{} repeats samples of {}", *input.path, *earlier), "They count once.");
    return fresh;
  }

  Warnings& warnings_;
  RecordingBuilder builder_;
  std::map<WindowIdentity, const std::string*> first_path_;
  std::size_t files_ = 0;
  std::size_t unreadable_ = 0;
};

/// A folder that is used again keeps the higher ranks of a larger job.
std::optional<std::string> note_on_other_runs(const Recording& recording) {
  std::map<int, std::pair<double, double>> spans;
  for (const Process& process : recording.processes) {
    if (!process.rank) continue;
    const Window& window = recording.windows[process.window];
    auto& [start, end] = spans.try_emplace(*process.rank, window.started, window.started).first->second;
    start = std::min(start, window.started);
    end = std::max(end, window.started + window.duration);
  }
  if (spans.empty()) return std::nullopt;
  const auto first = std::ranges::min_element(spans, {}, [](const auto& rank) { return rank.second.second; });
  const auto last = std::ranges::max_element(spans, {}, [](const auto& rank) { return rank.second.first; });
  if (first->second.second >= last->second.first) return std::nullopt;
  return fmt::format("Rank {}'s recording ended before rank {}'s began. They may be of different runs.",
                     first->first, last->first);
}

}  // namespace

Recording Merged::for_reading() && {
  const auto note = note_on_other_runs(recording);
  if (note && std::ranges::count(recording.notes, *note) == 0)
    recording.notes.insert(recording.notes.begin(), *note);
  // First, since the screen has room for only a few notes.
  if (unreadable > 0) {
    recording.notes.insert(recording.notes.begin(),
                           fmt::format("{} of the {} files could not be read.", unreadable, files));
  }
  return std::move(recording);
}

Merged merge_files(const std::vector<std::string>& paths) {
  if (paths.size() == 1) return std::move(RecordingReader().load(paths.front()));
  Warnings warnings;
  const std::vector<Input> inputs = distinct_inputs(paths, warnings);
  const std::size_t size = std::clamp<std::size_t>(
      inputs.size() / (kBatchesForProcessor * usable_processors()), 1, kMostFilesInBatch);
  Merger merger(warnings);
  make_in_parallel((inputs.size() + size - 1) / size,
                   [&](std::size_t batch) {
                     return read_batch(std::span(inputs).subspan(
                         batch * size, std::min(size, inputs.size() - batch * size)));
                   },
                   [&](Batch batch) { merger.add(std::move(batch)); });
  warnings.tell_of_rest();
  Merged merged = std::move(merger).finish();
  if (merged.recording.windows.empty()) {
    throw Error(fmt::format("none of the {} files could be read", paths.size()),
                "Name recordings that `stackshot record` wrote.");
  }
  return merged;
}

}  // namespace stackshot
