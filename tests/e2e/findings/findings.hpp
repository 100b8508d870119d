#pragma once

#include <string>
#include <vector>

#include "harness/sampled.hpp"
#include "stackshot/analysis/diagnosis/diagnosis.hpp"

namespace stackshot::test {

/// Records a command from its start to its end.
inline Recording record_whole(const Scratch& folder, const Words& command, const Words& environment = {}) {
  run_ok(stackshot({"record", "-q", "-r", "400", "-o", folder / "a.shot", "--"}) + command,
         {folder.path(), environment});
  return read_samples(folder / "a.shot").recording;
}

/// As if the run were only the calls of one function.
inline Profile profile_within(const Recording& recording, const std::string& function) {
  return as_shown(analyze(recording, {.focus = {Pattern("\\b" + function + "\\b")}, .relative = true}));
}

struct Diagnosis {
  explicit Diagnosis(const Profile& profile) {
    for (const Finding& finding : diagnose(profile, overview_of(profile))) {
      kinds += std::string(kinds.empty() ? "" : " ") + std::string(to_string(finding.kind));
      text += finding.text + "\n";
      lines.push_back(finding.site ? profile.sites[*finding.site].line : 0);
    }
  }
  explicit Diagnosis(const Recording& recording) : Diagnosis(as_shown(analyze(recording))) {}

  std::string kinds;
  std::string text;
  std::vector<std::uint32_t> lines;
};

}  // namespace stackshot::test
