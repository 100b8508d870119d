#pragma once

// A command is described as data, so that parsing, help and the manual cannot disagree.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stackshot::cli {

struct Option {
  std::string name;   // Without the dashes.
  char letter = 0;    // The short form, where there is one.
  std::string value;  // What help calls its value, such as FILE or a|b. Empty for a switch.
  std::string help;
  bool repeatable = false;
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

struct Example {
  std::string command;
  std::string meaning;
};

/// A parsed command line. Each typed getter throws a UsageError that names the option and a right value.
struct Arguments {
  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::string> operands;
  std::vector<std::string> launch;  // What follows `--`, for a command that launches.

  bool has(const std::string& name) const { return options.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  std::optional<std::string> text(const std::string& name) const;
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least, std::int64_t most) const;
  std::optional<double> number(const std::string& name, double least, double most) const;
  /// A time such as 2, 1.5s, 300ms or 5m. Zero is allowed.
  std::optional<double> seconds(const std::string& name) const;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> usages;  // Each follows "stackshot NAME ".
  std::string description;
  std::vector<OptionGroup> groups;
  std::vector<Example> examples;
  int (*run)(const Arguments&) = nullptr;  // Gives the exit status.
  bool launches = false;                   // Elsewhere, what follows `--` is operands.
};

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);

std::string help_text(const Command& command);
std::string overview_text(const std::vector<Command>& commands);

}  // namespace stackshot::cli
