// Time in code that could be had faster: by other options, from another library, or with less to collect.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "parts.hpp"
#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/knowledge/blas.hpp"
#include "stackshot/knowledge/builds.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::string_view kCollectorFrame = "<garbage collector>";

/// With those that the path hides.
const std::vector<Id>& all_frames_of(const Profile& profile, const Trace& trace) {
  return profile.recording.stacks[profile.path_of(trace).stack].frames;
}

void add_running(const Profile& profile, const Trace& trace, std::vector<Id>& samples) {
  std::ranges::copy_if(trace.samples, std::back_inserter(samples),
                       [&](Id id) { return profile.recording.samples[id].state == ThreadState::running; });
}

std::string build_advice(std::set<std::string_view> options, const std::string& what) {
  const bool is_unoptimized = options.erase(kUnoptimizedOption) > 0;
  if (options.empty())
    return fmt::format("without optimization. Rebuild {} with -O2, or in CMake as RelWithDebInfo.", what);
  return fmt::format("with {}{}. For speed, rebuild {} {}without {}.", options_text(options),
                     is_unoptimized ? " and no optimization" : "", what,
                     is_unoptimized ? "with -O2 and " : "",
                     options.size() > 1 ? "those options" : "that option");
}

}  // namespace

void find_slow_builds(const Profile& profile, std::vector<Finding>& findings) {
  const Recording& recording = profile.recording;
  std::vector<std::optional<std::string_view>> checkers(recording.functions.size());
  std::vector<Id> samples;
  std::map<std::string_view, double> by_option;
  std::map<Id, double> by_module;
  for (const Trace& trace : profile.traces) {
    const std::vector<Id>& frames = all_frames_of(profile, trace);
    if (frames.empty()) continue;
    const Frame& frame = recording.frames[frames[0]];
    const Module& module = recording.module_of(frame);
    std::optional<std::string_view>& checker = checkers[frame.function];
    if (!checker) checker = option_of_checker(module.name(), profile.names[frame.function].plain);
    const auto traits = module.code.find(frame.address);
    const std::string_view own =
        traits != module.code.end() ? traits->second.slow_options : std::string_view();
    if (own.empty() && checker->empty()) continue;
    add_running(profile, trace, samples);
    if (!checker->empty()) by_option[*checker] += trace.weight;
    if (own.empty()) continue;
    for (const std::string_view option : split(own, ' ')) by_option[option] += trace.weight;
    by_module[recording.functions[frame.function].module] += trace.weight;
  }
  auto finding = finding_on(profile, FindingKind::unoptimized, std::move(samples));
  if (!finding) return;
  std::set<std::string_view> options;
  for (const auto& [option, weight] : by_option) {
    if (weight >= kWorthNaming * by_option.at(heaviest(by_option))) options.insert(option);
  }
  const std::string what =
      by_module.empty() ? "it" : short_text(recording.modules[heaviest(by_module)].name());
  finding->text = fmt::format("{} is in code that was built {}", time_words(*finding->share),
                              build_advice(options, what));
  findings.push_back(std::move(*finding));
}

void find_slow_libraries(const Profile& profile, std::vector<Finding>& findings) {
  const Recording& recording = profile.recording;
  std::vector<bool> is_tuned(recording.modules.size());
  std::vector<BlasCode> kinds(recording.functions.size());
  for (Id id = 0; id < kinds.size(); ++id) {
    kinds[id] = blas_code_of(profile.names[id].plain);
    if (kinds[id] == BlasCode::kernel || kinds[id] == BlasCode::generic_kernel)
      is_tuned[recording.functions[id].module] = true;
  }
  std::vector<Id> in_reference, in_generic;
  std::map<Id, double> references, kernels;
  for (const Trace& trace : profile.traces) {
    const std::vector<Id>& frames = all_frames_of(profile, trace);
    if (frames.empty()) continue;
    const Id function = recording.frames[frames[0]].function, module = recording.functions[function].module;
    // A tuned library's routine only chooses a kernel, so one that does the work itself is the plain loop.
    if (kinds[function] == BlasCode::routine && !is_tuned[module] &&
        !is_tuned_blas(recording.modules[module].path)) {
      add_running(profile, trace, in_reference);
      references[function] += trace.weight;
    } else if (kinds[function] == BlasCode::generic_kernel) {
      std::ranges::copy_if(trace.samples, std::back_inserter(in_generic), [&](Id id) {
        return !openblas_core_for(
                    recording.windows[recording.process_of(recording.samples[id]).window].vector_unit)
                    .empty();
      });
      kernels[function] += trace.weight;
    }
  }
  if (auto finding = finding_on(profile, FindingKind::slow_library, std::move(in_reference))) {
    const Id function = heaviest(references);
    finding->text = fmt::format(
        "{} is in the reference BLAS ({} in {}), which is not tuned for speed. Use OpenBLAS, BLIS or MKL "
        "instead.",
        time_words(*finding->share), short_text(profile.names[function].plain),
        short_text(recording.modules[recording.functions[function].module].name()));
    findings.push_back(std::move(*finding));
  }
  if (auto finding = finding_on(profile, FindingKind::slow_library, std::move(in_generic))) {
    const std::string& unit =
        recording.windows[recording.process_of(recording.samples[finding->samples[0]]).window].vector_unit;
    finding->text = fmt::format(
        "{} is in OpenBLAS's generic code ({}), although this processor has {}. Set OPENBLAS_CORETYPE={}, or "
        "use a newer OpenBLAS.",
        time_words(*finding->share), short_text(profile.names[heaviest(kernels)].plain), unit,
        openblas_core_for(unit));
    findings.push_back(std::move(*finding));
  }
}

void find_garbage_collection(const Profile& profile, std::vector<Finding>& findings) {
  const Recording& recording = profile.recording;
  if (std::ranges::find(recording.functions, kCollectorFrame, &Function::name) == recording.functions.end())
    return;
  std::map<Language, std::vector<Id>> by_language;
  for (const Trace& trace : profile.traces) {
    for (const Id frame : all_frames_of(profile, trace)) {
      const Function& function = recording.functions[recording.frames[frame].function];
      if (function.name != kCollectorFrame) continue;
      add_running(profile, trace, by_language[function.language]);
      break;
    }
  }
  for (auto& [language, samples] : by_language) {
    auto finding = finding_on(profile, FindingKind::garbage_collection, std::move(samples));
    if (!finding) continue;
    const bool is_r = language == Language::r;
    const bool has_line = finding->site && profile.sites[*finding->site].mine;
    finding->text = fmt::format(
        "{} is in {}'s garbage collector{}. {}", time_words(*finding->share), is_r ? "R" : "Python",
        has_line ? ", most often set off by " + site_words(profile, *finding->site) : "",
        is_r ? "Make fewer copies and temporaries, or start R with a larger heap, as with R_GC_MEM_GROW=3."
             : "Call gc.disable() while you build large structures, and gc.freeze() afterwards.");
    findings.push_back(std::move(*finding));
  }
}

}  // namespace stackshot
