#include "stackshot/symbols/stan/stanc.hpp"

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
std::vector<std::string> compilers(const ModelBuild& build, const std::string& named) {
  if (!named.empty()) return {named};
  std::vector<std::string> paths;
  if (const char* folder = std::getenv("CMDSTAN"); folder != nullptr && *folder != '\0')
    paths.push_back(fmt::format("{}/bin/stanc", folder));
  paths.emplace_back("stanc");
  // Where CmdStanPy and CmdStanR install it.
  if (const char* home = std::getenv("HOME"); home != nullptr && !build.version.empty())
    paths.push_back(fmt::format("{}/.cmdstan/cmdstan-{}/bin/stanc", home, build.version));
  return paths;
}

}  // namespace

RemadeHeader remake_header(const std::string& model, const ModelBuild& build, const std::string& stanc,
                           const std::function<bool(const std::string&)>& fits) {
  // A long recording is named many times, and stanc takes longer than all the rest of that.
  static std::mutex mutex;
  static std::map<std::string, std::string> made;  // By model.
  const std::scoped_lock lock(mutex);
  if (const auto known = made.find(model); known != made.end() && fits(known->second))
    return {.text = known->second};

  const std::string wanted = build.version.empty() ? "the stanc that built it" : "stanc " + build.version;
  std::string problem = fmt::format("no stanc was found. Name {} with --stanc, or set CMDSTAN", wanted);
  for (const std::string& compiler : compilers(build, stanc)) {
    std::vector<std::string> command = {compiler, "--o=/dev/stdout"};
    command.insert(command.end(), build.flags.begin(), build.flags.end());
    command.push_back(model);
    const auto output = run_program(command);
    if (!output) continue;
    const bool is_same_version =
        build.version.empty() || output->out.find("stanc3 v" + build.version) != std::string::npos;
    const bool is_right = is_same_version && fits(output->out);
    log_decision("the header that {} makes of {} {}", compiler, model,
                 is_right ? "matches" : "does not match");
    if (is_right) return {.text = made[model] = output->out};
    if (output->out.empty()) {
      const std::string_view complaint = trim(output->err);
      problem = fmt::format("{} failed on {} ({}). Build the model again", compiler, model,
                            complaint.substr(0, complaint.find('\n')));
    } else if (!is_same_version) {
      problem = fmt::format("{} is another version. Name {} with --stanc", compiler, wanted);
    } else {
      return {.problem = fmt::format("{} has changed since it was built. Build it again", model)};
    }
  }
  return {.problem = problem};
}

}  // namespace stackshot
