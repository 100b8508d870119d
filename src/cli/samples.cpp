#include <fmt/format.h>

#include "stackshot/analysis/query/typical.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::cli {
namespace {

/// The indexes of the samples that --id names.
std::vector<Id> given_samples(const Arguments& arguments) {
  std::vector<Id> samples;
  for (const std::string& given : arguments.all("id")) {
    for (const std::string_view word : split(given, ',')) {
      const Id id = parse_integer<Id>(word).value_or(0);
      if (id == 0)
        throw UsageError(fmt::format("--id cannot be '{}'", given), "Give ids from 1 up, such as 7 or 7,12.");
      samples.push_back(id - 1);
    }
  }
  return samples;
}

/// Those that the wall clock counts. The others are for scripts, and for a site that only they are on.
std::vector<Id> chosen_samples(const Profile& profile, const SiteGroup& target, bool for_script) {
  if (!for_script) {
    const Profile shown = as_shown(profile);
    std::vector<Id> counted = target.sites.empty() ? shown.matched : samples_on(shown, target, shown.matched);
    if (!counted.empty()) return counted;
  }
  return target.sites.empty() ? profile.listed : samples_on(profile, target, profile.listed);
}

int run_samples(const Arguments& arguments) {
  Selection selection = selection_from(arguments);
  selection.by = RankBy::site;  // A stack shows its lines, whatever is ranked elsewhere.
  const TextStyle style = text_style_from(arguments);
  const std::vector<Id> given = given_samples(arguments);
  const Recording recording = load_recordings(arguments.operands);
  for (const Id sample : given) {
    if (sample >= recording.samples.size()) {
      throw Error(
          fmt::format("there is no sample {}", sample + 1),
          fmt::format("The recording has {}, numbered from 1.", counted(recording.samples.size(), "sample")));
    }
  }
  const Profile profile = analyze(recording, selection);
  const SiteGroup target = arguments.has("site") ? find_site(profile, *arguments.text("site")) : SiteGroup();
  std::vector<Id> samples = given.empty() ? chosen_samples(profile, target, arguments.has("json")) : given;

  if (arguments.has("json")) {
    if (samples.size() > style.top.value_or(samples.size())) samples.resize(*style.top);
    print(samples_json(profile, samples, print));
  } else if (samples.empty() && !target.sites.empty()) {
    throw Error(fmt::format("the options leave out every sample on {}", target.label), "Give fewer of them.");
  } else if (given.empty()) {
    print(samples_text(profile, typical_first(profile, samples), style.top.value_or(1), target, style));
  } else {
    print(samples_text(profile, samples, samples.size(), target, style));
  }
  return 0;
}

}  // namespace

Command samples_command() {
  std::vector<OptionGroup> groups = report_options();
  groups.insert(groups.begin(), {"Which samples",
                                 {{"site", 0, "SITE", "Those on this FILE:LINE or function."},
                                  {"id", 0, "N", "Those with these ids, such as 7 or 7,12.", true}}});
  return {.name = "samples",
          .summary = "Read whole stacks, with the source at each level",
          .usages = {"[FILE...] [--id N] [--site SITE] [options]"},
          .description =
              "Prints one typical stack, innermost frame first, or with --top that many. Runs of recursion "
              "and of "
              "library frames are folded unless --all is given. --json prints every sample, those of idle "
              "threads too.",
          .groups = groups,
          .examples = {{"stackshot samples --site mesh.cpp:88", "Why is this line running?"},
                       {"stackshot samples --site malloc --top 3", "Three stacks that allocate."},
                       {"stackshot samples slow.shot --id 7 --all", "Every frame of one sample."}},
          .run = run_samples};
}

}  // namespace stackshot::cli
