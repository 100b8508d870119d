#include "stackshot/cli/commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot::cli {
namespace {

std::string_view likely_start(const std::string& word) {
  if (parse_integer<int>(word)) return "-p";
  return is_recording_name(word) ? "report" : "--";
}

/// A file that we open must not take a closed stream's number. These fail every read and write, and no
/// command inherits them.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/", O_PATH | O_CLOEXEC);
  }
}

int dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    write_all(STDERR_FILENO, overview_text(commands));
    return kExitUsage;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  if (words[0] == "help" || words[0] == "--help" || words[0] == "-h") {
    print(overview_text(commands));
    return 0;
  }
  if (words[0] == "--version") {
    print("stackshot " STACKSHOT_VERSION "\n");
    return 0;
  }
  if (words[0].starts_with('-')) words.insert(words.begin(), "record");

  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end()) {
    throw UsageError(fmt::format("there is no command '{}'", words[0]),
                     fmt::format("`stackshot --help` lists the commands. Did you mean: stackshot {} {}",
                                 likely_start(words[0]), words[0]));
  }
  const Arguments arguments = parse_arguments(*command, {words.begin() + 1, words.end()});
  verbose = arguments.has("verbose");
  keeps_command_lines = arguments.has("command-lines");
  if (!arguments.has("help")) return command->run(arguments);
  print(help_text(*command));
  return 0;
}

}  // namespace

Option command_lines_option() {
  return {"command-lines", 0, "",
          "Keep the processes' arguments whole. Otherwise those that may be secret are left out."};
}

std::vector<Command> all_commands() {
  std::vector<Command> commands = {record_command(),  report_command(),    samples_command(),
                                   callers_command(), annotate_command(),  diff_command(),
                                   scale_command(),   symbolize_command(), merge_command(),
                                   export_command(),  dump_command(),      top_command()};
  for (Command& command : commands) {
    command.groups.push_back(
        {"Finding faults",
         {{"verbose", 0, "",
           "Log how threads are read, and which files name their frames, to standard error."}}});
  }
  return commands;
}

int run(std::vector<std::string> words) {
  occupy_closed_streams();
  try {
    return dispatch(std::move(words));
  } catch (const Error& error) {
    tell(error);
    return error.exit_status();
  } catch (const std::bad_alloc&) {
    tell("out of memory", "Take fewer samples, or read fewer recordings at once.");
  } catch (const std::exception& error) {
    tell(fmt::format("internal error: {}", error.what()),
         "Please report this, with the command that you ran.");
  }
  return kExitFailed;
}

}  // namespace stackshot::cli
