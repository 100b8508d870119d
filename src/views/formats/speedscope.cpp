#include <map>

#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/interner.hpp"
#include "stackshot/support/json.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {
namespace {

/// The format spells out the stack of each sample, and its reader holds the whole file in one string.
constexpr std::size_t kMostStepsInTimeOrder = 10'000'000;

Json frame_of(const Profile& profile, Id site) {
  Json frame = {{"name", site_label(profile, site)}};
  if (!is_mark(site) && profile.sites[site].file) {
    frame["file"] = bounded_name(profile, profile.recording.files[*profile.sites[site].file].path);
    frame["line"] = profile.sites[site].line;
  }
  return frame;
}

struct Series {
  std::vector<std::vector<Id>> stacks;
  std::vector<double> weights;
  double total = 0;

  /// Gives the number of steps that it took.
  std::size_t add(const std::vector<Id>& stack, double weight) {
    total += weight;
    if (!stacks.empty() && stacks.back() == stack) {
      weights.back() += weight;
      return 0;
    }
    stacks.push_back(stack);
    weights.push_back(weight);
    return stack.size();
  }

  Json named(const std::string& name) const {
    return {{"type", "sampled"}, {"name", name},      {"unit", "seconds"}, {"startValue", 0},
            {"endValue", total}, {"samples", stacks}, {"weights", weights}};
  }
};

}  // namespace

std::string speedscope_json(const Profile& profile) {
  std::vector<Json> frames;
  Interner<Id> frame_of_site;
  std::map<Id, std::vector<Id>> stack_of_path;
  Series together;
  for (const Trace& trace : profile.traces) {
    std::vector<Id>& stack = stack_of_path[trace.path];
    for (const Id site : sites_of_steps(profile, bounded_steps(profile, profile.path_of(trace)))) {
      stack.push_back(frame_of_site.intern(frames, site, [&] { return frame_of(profile, site); }));
    }
    together.add(stack, trace.weight);
  }
  std::map<Id, Series> threads;
  for (std::size_t steps = 0; const Id sample : profile.matched) {
    steps += threads[profile.recording.samples[sample].thread].add(
        stack_of_path.at(profile.path_of_sample[sample]), profile.weight_of(sample));
    if (steps <= kMostStepsInTimeOrder) continue;
    tell("warning: these stacks are too many and too deep to write in time order",
         "The file has all threads together. --thread, --from and --to make it smaller.");
    threads.clear();
    break;
  }

  std::vector<Json> profiles;
  if (threads.size() != 1) profiles.push_back(together.named("All threads (not in time order)"));
  for (const auto& [thread, series] : threads)
    profiles.push_back(series.named(thread_label(profile.recording, thread)));
  const Json file = {{"$schema", "https://www.speedscope.app/file-format-schema.json"},
                     {"name", profile_caption(profile)},
                     {"exporter", "stackshot"},
                     {"activeProfileIndex", 0},
                     {"shared", {{"frames", frames}}},
                     {"profiles", profiles}};
  return text_of(file) + "\n";
}

}  // namespace stackshot
