// A build tool: write_manual man|bash|zsh TEMPLATE OUTPUT

#include <map>

#include "stackshot/cli/commands.hpp"
#include "stackshot/manual/manual.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/writing_door.hpp"

int main(int argc, char** argv) try {
  using namespace stackshot;
  const std::map<std::string, decltype(&manual::man_commands)> writers = {
      {"man", manual::man_commands}, {"bash", manual::bash_commands}, {"zsh", manual::zsh_commands}};
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string commands = writers.at(words.at(0))(cli::all_commands());
  const std::string pattern = read_file(words.at(1), std::size_t{1} << 20).value();
  write_atomically(words.at(2), fill(pattern, {{"COMMANDS", commands}, {"VERSION", STACKSHOT_VERSION}}));
  return 0;
} catch (const std::exception& error) {
  stackshot::tell(error.what(), "Usage: write_manual man|bash|zsh TEMPLATE OUTPUT");
  return stackshot::kExitFailed;
}
