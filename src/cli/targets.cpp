#include "stackshot/cli/targets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/support/error.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::cli {

OptionGroup target_options() {
  return {"Target",
          {{"pid", 'p', "PID[,PID...]", "Attach to these running processes.", true},
           {"children", 0, "", "Sample their descendants too."},
           {"no-stop", 0, "",
            "Never stop a thread or write to the target. Needs perf events. A running thread's stack is cut "
            "at 64 KiB, and its short-lived Python and R frames are unknown."}}};
}

TargetProcesses targets_from(const Arguments& arguments) {
  if (!arguments.operands.empty()) {
    throw UsageError(fmt::format("unexpected '{}'", arguments.operands[0]),
                     "Name a running process with -p PID, and several with commas between: -p 41,42");
  }
  if (!arguments.has("pid")) throw UsageError("no process is named", "Give -p PID.");
  TargetProcesses targets{.descendants = arguments.has("children"), .no_stop = arguments.has("no-stop")};
  for (std::string list : arguments.all("pid")) {
    // As pgrep and pidof print them.
    std::ranges::replace_if(
        list, [](char separator) { return separator == ' ' || separator == '\n'; }, ',');
    for (const std::string_view word : split(list, ',')) {
      const auto pid = parse_integer<pid_t>(trim(word));
      if (!pid || *pid <= 0) {
        throw UsageError(fmt::format("--pid cannot be '{}'", list),
                         "Give PIDs with commas between. `pgrep -d, NAME` lists them so.");
      }
      targets.pids.push_back(*pid);
    }
  }
  return targets;
}

}  // namespace stackshot::cli
