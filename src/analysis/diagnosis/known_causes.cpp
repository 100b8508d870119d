#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "parts.hpp"
#include "stackshot/analysis/diagnosis/repeats.hpp"
#include "stackshot/knowledge/causes.hpp"
#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {
namespace {

/// Far less than any buffer holds.
constexpr std::uint64_t kFewBytes = 256;
constexpr double kMostOfLine = 2.0 / 3;

/// Remembers which functions a pattern matches.
class FunctionMatcher {
 public:
  FunctionMatcher(const Pattern& pattern, const std::vector<std::string>& subjects)
      : pattern_(&pattern), subjects_(&subjects), matches_(subjects.size()) {}

  bool operator()(Id function) {
    std::optional<bool>& known = matches_[function];
    if (!known) known = pattern_->matches((*subjects_)[function]);
    return *known;
  }

 private:
  const Pattern* pattern_;
  const std::vector<std::string>* subjects_;
  std::vector<std::optional<bool>> matches_;
};

std::vector<std::string> subjects_of(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::vector<std::string> subjects;
  subjects.reserve(recording.functions.size());
  for (Id id = 0; id < recording.functions.size(); ++id) {
    const Function& function = recording.functions[id];
    const std::string& path = is_script(function.language) && function.file
                                  ? recording.files[*function.file].path
                                  : recording.modules[function.module].path;
    subjects.push_back(path + "!" + profile.names[id].plain);
  }
  return subjects;
}

/// The samples that show one cause at one line.
struct Sighting {
  std::vector<Id> samples;
  double weight = 0;
  bool has_witness = false;
};

class CauseSearch {
 public:
  CauseSearch(const Profile& profile, const KnownCause& cause, const std::vector<std::string>& subjects)
      : profile_(profile), recording_(profile.recording), cause_(cause) {
    for (const Pattern& pattern : cause.frames) steps_.emplace_back(pattern, subjects);
    if (cause.witness) witness_.emplace(*cause.witness, subjects);
  }

  /// Most recordings have no function of most causes.
  bool is_possible() {
    return std::ranges::all_of(steps_, [&](FunctionMatcher& step) {
      for (Id id = 0; id < recording_.functions.size(); ++id) {
        if (step(id)) return true;
      }
      return false;
    });
  }

  void add(const Trace& trace) {
    const std::vector<Id>& frames = recording_.stacks[profile_.path_of(trace).stack].frames;
    const auto first = match(frames);
    const auto site = first ? line_outside(frames, *first) : std::nullopt;
    if (!site || !fits_line(*site)) return;
    Sighting& sighting = by_site_[*site];
    sighting.has_witness = sighting.has_witness || !witness_ ||
                           std::ranges::any_of(std::span(frames).first(*first), [&](Id frame) {
                             return (*witness_)(recording_.frames[frame].function);
                           });
    for (const Id id : trace.samples) {
      if (!fits_sample(recording_.samples[id])) continue;
      sighting.samples.push_back(id);
      sighting.weight += profile_.weight_of(id);
    }
  }

  std::optional<Finding> finding(const std::vector<bool>& is_explained) {
    std::vector<std::pair<Id, Sighting*>> lines;
    double weight = 0;
    for (auto& [site, sighting] : by_site_) {
      std::erase_if(sighting.samples, [&](Id id) { return is_explained[id]; });
      if (!sighting.has_witness || sighting.samples.empty()) continue;
      if (cause_.fills_line && sighting.weight < kMostOfLine * weight_through(site)) continue;
      lines.emplace_back(site, &sighting);
      weight += sighting.weight;
    }
    if (lines.empty() || weight < kWorthNaming * profile_.total_weight) return std::nullopt;
    std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.second->weight; });
    std::vector<Id> samples;
    std::optional<Id> first_site, repeated_at;
    std::size_t others = 0;
    for (const auto& [site, sighting] : lines) {
      std::ranges::sort(sighting->samples);
      // To look for repeats takes a pass over the recording, so lines of a few samples are left out.
      const bool looks =
          cause_.is_repeated ? sighting->weight >= kWorthNaming * lines[0].second->weight : !first_site;
      const Repeats repeats = looks ? repeats_of(profile_, sighting->samples, site) : Repeats();
      if (cause_.is_repeated && repeats.calls.empty()) continue;
      samples.insert(samples.end(), sighting->samples.begin(), sighting->samples.end());
      others += first_site ? 1U : 0U;
      if (first_site) continue;
      first_site = site;
      if (repeats.repeated_at != site) repeated_at = repeats.repeated_at;
    }
    auto found = finding_on(profile_, FindingKind::known_cause, std::move(samples));
    if (!found || !first_site) return std::nullopt;
    found->site = first_site;
    found->repeated_at = repeated_at;
    found->text =
        fmt::format("{} goes to {}, at {}{}. {}", time_words(*found->share), cause_.what,
                    site_words(profile_, *first_site), others > 0 ? " and elsewhere" : "", cause_.remedy);
    return found;
  }

 private:
  double weight_through(Id site) const {
    double weight = 0;
    for (const Trace& trace : profile_.traces)
      weight += std::ranges::count(profile_.path_of(trace).sites, site) > 0 ? trace.weight : 0;
    return weight;
  }

  /// How many frames lie inside the cause's line at the least: those out to the first step's.
  std::optional<std::size_t> match(const std::vector<Id>& frames) {
    std::size_t level = 0;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step, ++level) {
      while (level < frames.size() &&
             (profile_.own_frames[frames[level]] || !(*step)(recording_.frames[frames[level]].function))) {
        if (profile_.own_frames[frames[level]] && !cause_.has_callbacks) return std::nullopt;
        ++level;
      }
      if (level == frames.size()) return std::nullopt;
    }
    // One function can have several frames, as a wrapper and its worker do.
    while (!steps_.empty() && level < frames.size() && !profile_.own_frames[frames[level]] &&
           steps_[0](recording_.frames[frames[level]].function))
      ++level;
    return level;
  }

  /// Without a line of the user's, the caller stands for it.
  std::optional<Id> line_outside(const std::vector<Id>& frames, std::size_t level) const {
    std::optional<Id> caller;
    for (; level < frames.size(); ++level) {
      if (recording_.frames[frames[level]].role == FrameRole::interpreter) continue;
      if (profile_.own_frames[frames[level]]) return profile_.site_of_frame[frames[level]];
      if (cause_.is_direct || steps_.empty()) return std::nullopt;
      if (!caller) caller = profile_.site_of_frame[frames[level]];
    }
    return caller;
  }

  bool fits_line(Id id) {
    if (!cause_.line && !cause_.feeds_itself) return true;
    const auto [known, is_new] = lines_.try_emplace(id);
    if (!is_new) return known->second;
    const Site& site = profile_.sites[id];
    const std::string_view text = profile_.source_of(site);
    if (text.empty() || !site.file) return known->second = !cause_.line;
    const std::string subject = fmt::format("{}: {}", recording_.files[*site.file].path, text);
    return known->second = (!cause_.line || cause_.line->matches(subject)) &&
                           !(cause_.unless && cause_.unless->matches(subject)) &&
                           (!cause_.feeds_itself || assigns_from_itself(text));
  }

  bool fits_sample(const Sample& sample) const {
    if (sample.state != ThreadState::running) return false;
    if (!cause_.is_small_file_io) return true;
    const Object* object = sample.object ? &recording_.objects[*sample.object] : nullptr;
    return object != nullptr && object->name.starts_with('/') && object->bytes && *object->bytes <= kFewBytes;
  }

  const Profile& profile_;
  const Recording& recording_;
  const KnownCause& cause_;
  std::vector<FunctionMatcher> steps_;
  std::optional<FunctionMatcher> witness_;
  std::map<Id, bool> lines_;
  std::map<Id, Sighting> by_site_;
};

}  // namespace

// A sample counts for one cause, the first in the table.
void find_known_causes(const Profile& profile, std::vector<Finding>& findings) {
  const std::vector<std::string> subjects = subjects_of(profile);
  std::vector<bool> is_explained(profile.recording.samples.size());
  for (const KnownCause& cause : known_causes()) {
    CauseSearch search(profile, cause, subjects);
    if (!search.is_possible()) continue;
    for (const Trace& trace : profile.traces) search.add(trace);
    auto finding = search.finding(is_explained);
    if (!finding) continue;
    for (const Id sample : finding->samples) is_explained[sample] = true;
    findings.push_back(std::move(*finding));
  }
}

}  // namespace stackshot
