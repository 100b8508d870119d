#include "stackshot/stan/stanc.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

/// The debug information names CmdStan's folder too, but a target must not choose what we run.
std::vector<std::string> compilers(const std::string& version, const std::string& named) {
  if (!named.empty()) return {named};
  std::vector<std::string> paths;
  if (const char* folder = std::getenv("CMDSTAN"); folder != nullptr && *folder != '\0')
    paths.push_back(fmt::format("{}/bin/stanc", folder));
  paths.emplace_back("stanc");
  // Where CmdStanPy and CmdStanR install it.
  if (const char* home = std::getenv("HOME");
      home != nullptr && !version.empty() && version.find('/') == std::string::npos)
    paths.push_back(fmt::format("{}/.cmdstan/cmdstan-{}/bin/stanc", home, version));
  return paths;
}

}  // namespace

RemadeHeader remake_header(const std::string& model, const std::vector<std::string>& flags,
                           const std::string& version, const std::string& stanc, const ReadingDoor& door,
                           const std::function<bool(const std::string&)>& fits) {
  // A long recording is named many times, and stanc takes longer than all the rest of that.
  static std::mutex mutex;
  static std::map<std::string, std::string> made;  // By model.
  const std::scoped_lock lock(mutex);
  if (const auto known = made.find(model); known != made.end() && fits(known->second))
    return {.text = known->second};

  const std::string wanted = version.empty() ? "the stanc that built it" : "stanc " + version;
  std::string problem = fmt::format("no stanc was found. Name {} with --stanc, or set CMDSTAN", wanted);
  for (const std::string& compiler : compilers(version, stanc)) {
    // The program does not tell reliably which of these it was built with.
    for (const char* level : {"--O0", "--O1", "--Oexperimental", "--use-opencl"}) {
      std::vector<std::string> command = {compiler, "--o=/dev/stdout", "--allow-undefined", level};
      command.insert(command.end(), flags.begin(), flags.end());
      command.push_back(model);
      const auto output = run_program(door.command_as_chooser(command));
      if (!output || output->err.starts_with("setpriv: failed to execute")) break;
      log_decision("ran {}", shell_line(command));
      if (output->out.empty()) {
        const std::string_view complaint = trim(output->err);
        problem =
            fmt::format("{} failed on the model ({})", compiler, complaint.substr(0, complaint.find('\n')));
        break;
      }
      if (!version.empty() && output->out.find("stanc3 v" + version) == std::string::npos) {
        problem = fmt::format("{} is another version. Name {} with --stanc", compiler, wanted);
        break;
      }
      if (fits(output->out)) return {.text = made[model] = output->out};
      problem = fmt::format("{} has changed since it was built. Build it again", model);
    }
  }
  return {.problem = problem};
}

}  // namespace stackshot
