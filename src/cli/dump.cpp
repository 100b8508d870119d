#include <fmt/format.h>

#include <filesystem>

#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/targets.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/session/cores.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot::cli {
namespace {

namespace fs = std::filesystem;

std::string place_from(const Arguments& arguments, const std::string& option, fs::file_type type) {
  const auto path = arguments.text(option);
  if (!path) return {};
  if (!arguments.has("core"))
    throw UsageError(fmt::format("--{} is only for core files", option),
                     "Give --core CORE, or leave it out.");
  if (std::error_code ignored; fs::status(*path, ignored).type() != type) {
    throw UsageError(fmt::format("--{} cannot be '{}': there is no such {}", option, *path,
                                 type == fs::file_type::regular ? "file" : "folder"),
                     "--program names the program itself, and --sysroot a folder that stands for /.");
  }
  std::string place = fs::canonical(*path);
  if (type == fs::file_type::regular) vouch_for(place, Holding::code);
  return place;
}

CoreReading take_stacks(const Arguments& arguments) {
  const FilePlaces places{place_from(arguments, "program", fs::file_type::regular),
                          place_from(arguments, "sysroot", fs::file_type::directory)};
  if (!arguments.has("core")) {
    if (!arguments.has("pid") && (arguments.operands.empty() || fs::is_regular_file(arguments.operands[0])))
      throw UsageError("no process is named", "Give -p PID, or --core CORE.");
    return {take_one_instant(targets_from(arguments), symbols_from(arguments))};
  }
  if (arguments.has("pid") || arguments.has("children"))
    throw UsageError("both a running process and a core are given", "Give -p PID or --core CORE.");
  std::vector<std::string> paths = arguments.all("core");
  paths.insert(paths.end(), arguments.operands.begin(), arguments.operands.end());
  return read_cores(paths, places, symbols_from(arguments));
}

int run_dump(const Arguments& arguments) {
  check_report_options(arguments);
  const auto output = arguments.text("output");
  if (output) expand_name(*output, {});  // A bad name is refused before any thread is stopped.
  const auto [recording, is_whole] = take_stacks(arguments);
  // The stacks are printed whether or not they can be saved, and saved even if their reader has left.
  std::optional<Error> failure;
  try {
    if (output) {
      const Process& first = recording.processes.at(0);
      const bool names_rank = output->find("%r") != std::string::npos;
      const std::string path = expand_name(
          *output, {first.command, first.pid, host_name(), names_rank ? first.rank : std::nullopt});
      check_replaceable(path);
      save(recording, path);
      tell("saved " + path);
    }
  } catch (const Error& error) {
    failure = error;
  }
  print(render_dump(recording, arguments));
  if (failure) tell(*failure);
  return is_whole && !failure ? 0 : kExitFailed;
}

}  // namespace

Command dump_command() {
  std::vector<OptionGroup> groups = {
      target_options(),
      {"Core files",
       {{"core", 0, "CORE", "Read these core files, the kernel's or gcore's, in place of running processes.",
         true},
        {"program", 0, "FILE", "The program that ran is now here."},
        {"sysroot", 0, "DIR", "Its libraries are now under this folder, which stands for /."}}},
      symbol_options(),
      {"Saving",
       {{"output", 'o', "FILE", "Also save the instant as a recording: %c command, %p PID, %h host."}}}};
  for (OptionGroup& group : report_options()) groups.push_back(std::move(group));
  return {
      .name = "dump",
      .summary = "Print every thread's stack, now or from a core file",
      .usages = {"-p PID[,PID...] [options]", "--core CORE... [options]"},
      .description =
          "Takes one instant and prints every thread's stack, with equal stacks merged. Over the ranks of "
          "an MPI job that hangs, it shows which rank is somewhere else. A deadlock comes first, and so does "
          "the thread that crashed in a core file.",
      .groups = std::move(groups),
      .examples = {{"stackshot dump -p 4242", "Where is it now?"},
                   {"stackshot dump -p 4200 --children", "The same for an mpirun and all its ranks."},
                   {"stackshot dump --core core.*", "Where was each rank when the job crashed?"}},
      .run = run_dump};
}

}  // namespace stackshot::cli
