#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/targets.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot::cli {
namespace {

int run_dump(const Arguments& arguments) {
  const TargetProcesses targets = targets_from(arguments);
  check_report_options(arguments);
  print(render_dump(take_one_instant(targets, symbols_from(arguments)), arguments));
  return 0;
}

}  // namespace

Command dump_command() {
  std::vector<OptionGroup> groups = {target_options(), symbol_options()};
  for (OptionGroup& group : report_options()) groups.push_back(std::move(group));
  return {
      .name = "dump",
      .summary = "Print every thread's stack now, with equal stacks merged.",
      .usages = {"-p PID[,PID...] [options]"},
      .description =
          "Takes one instant and prints every thread's stack, with equal stacks merged. Over the ranks of "
          "an MPI job that hangs, it shows which rank is somewhere else.",
      .groups = std::move(groups),
      .examples = {{"stackshot dump -p 4242", "Where is it now?"},
                   {"stackshot dump -p 4200 --children", "The same for an mpirun and all its ranks."}},
      .run = run_dump};
}

}  // namespace stackshot::cli
