#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "export_index.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/writing_door.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/graphviz.hpp"
#include "stackshot/views/formats/owner_roots.hpp"
#include "stackshot/views/html/html.hpp"

namespace stackshot::cli {
namespace {

constexpr const char* kStandardOutput = "-";

/// The options that chose what counts, as they would be typed.
std::string selection_words(const Arguments& arguments) {
  std::vector<std::string> words;
  for (const Option& option : selection_options().options) {
    if (option.value.empty() && arguments.has(option.name)) words.push_back("--" + option.name);
    for (const std::string& value : arguments.all(option.name)) {
      words.push_back(fmt::format("--{} {}", option.name, shell_word(value)));
    }
  }
  return joined(words, " ");
}

std::string write_html(const Profile& profile, const Arguments& arguments) {
  return report_html(profile, text_style_from(arguments, false), selection_words(arguments));
}

std::string write_dot(const Profile& analysed, const Arguments& arguments) {
  const Profile profile = as_shown(analysed);
  const TextStyle style = text_style_from(arguments, false);
  return dot_text(profile, call_graph(profile, style.top.value_or(style.unfolded ? profile.sites.size()
                                                                                 : kReadableNodes)));
}

std::string write_svg(const Profile& profile, const Arguments& arguments) {
  if (auto picture = lay_out(write_dot(profile, arguments))) return std::move(*picture);
  throw Error("the call graph needs Graphviz's dot, which is not on PATH",
              "Install the graphviz package (sudo apt install graphviz). -f dot, flamegraph and html work "
              "without it.");
}

std::string write_flamegraph(const Profile& profile, const Arguments& arguments) {
  return flamegraph_svg(as_shown(profile), arguments.has("all") ? Recursion::unfolded : Recursion::folded);
}

std::string write_folded(const Profile& profile, const Arguments&) {
  const auto differ = [&](Id a, Id b) {
    return std::abs(profile.weight_of(a) / profile.weight_of(b) - 1) > 0.01;
  };
  if (std::ranges::adjacent_find(profile.matched, differ) != profile.matched.end()) {
    tell("warning: these samples stand for unequal times, and the folded format only counts them",
         "Every other format weights them by time.");
  }
  return folded_text(profile);
}

template <std::string (*Write)(const Profile&)>
std::string without_options(const Profile& profile, const Arguments&) {
  return Write(profile);
}

struct Format {
  std::string name;
  std::vector<std::string> endings;
  std::string (*write)(const Profile&, const Arguments&);  // None for the index, which has many profiles.
};

/// An ending comes before any shorter one that it ends in.
const std::vector<Format>& formats() {
  static const std::vector<Format> all = {
      {"html", {".html", ".htm"}, write_html},
      {"index", {}, nullptr},
      {"flamegraph", {".flame.svg", ".flamegraph.svg"}, write_flamegraph},
      {"svg", {".svg"}, write_svg},
      {"dot", {".dot", ".gv"}, write_dot},
      {"pprof", {".pb.gz", ".pprof"}, without_options<pprof_bytes>},
      {"folded", {".folded", ".collapsed"}, write_folded},
      {"speedscope", {".json", ".speedscope"}, without_options<speedscope_json>},
      {"callgrind", {".callgrind", "callgrind.out"}, without_options<callgrind_text>}};
  return all;
}

std::string format_names(std::string_view separator) {
  std::vector<std::string> names;
  for (const Format& format : formats()) names.push_back(format.name);
  return joined(names, separator);
}

const Format& choose_format(const std::optional<std::string>& name, const std::string& output) {
  std::string file(base_name(output));
  for (char& letter : file) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (file.starts_with("callgrind.out.")) file = "callgrind.out";  // Valgrind's own files end in a PID.
  for (const Format& format : formats()) {
    const bool fits =
        std::ranges::any_of(format.endings, [&](const std::string& end) { return file.ends_with(end); });
    if (name ? *name == format.name : fits) return format;
  }
  const std::string remedy =
      fmt::format("Give -f with one of {}, or -o with a name such as report.html.", format_names(", "));
  if (name) throw UsageError(fmt::format("--format cannot be '{}'", *name), remedy);
  throw UsageError(
      output == kStandardOutput ? "no format is given" : fmt::format("the name {} tells no format", output),
      remedy);
}

void check_output(const std::string& output, const Format& format, const std::vector<std::string>& inputs) {
  if (output == kStandardOutput) {
    if (format.name == "pprof" && ::isatty(STDOUT_FILENO) != 0) {
      throw UsageError("pprof's format is binary, and standard output is a terminal",
                       "Add -o profile.pb.gz.");
    }
    return;
  }
  std::error_code absent;
  const auto is_output = [&](const std::string& input) {
    return std::filesystem::equivalent(input, output, absent);
  };
  if (is_recording_name(output) || std::ranges::any_of(inputs, is_output)) {
    throw UsageError(fmt::format("{} is a recording's name, and an export must not replace one", output),
                     "Give -o another name.");
  }
  check_writable(output);
}

std::string export_one(const Format& format, Recording recording, const Selection& selection,
                       const Arguments& arguments) {
  screen_command_lines(recording);
  const bool needs_roots = selection.owner && format.write != write_html;
  const Profile profile =
      needs_roots ? with_owner_roots(recording, selection) : analyze(recording, selection);
  if (profile.matched.empty()) {
    tell("warning: there is no sample to export", recording.samples.empty()
                                                      ? "The recording holds none."
                                                      : "The options leave none of the recording's.");
  }
  return format.write(profile, arguments);
}

int run_export(const Arguments& arguments) {
  const std::string output = arguments.text("output").value_or(kStandardOutput);
  const Format& format = choose_format(arguments.text("format"), output);
  const Selection selection = selection_from(arguments);
  text_style_from(arguments, false);  // Refuses a bad --top, whether or not this format uses it.
  const std::vector<std::string> inputs = expand_folders(recording_paths(arguments.operands));
  check_output(output, format, inputs);

  const auto report = [&](const Profile& profile) { return write_html(profile, arguments); };
  const std::string bytes = format.write != nullptr
                                ? export_one(format, load_recordings(inputs), selection, arguments)
                                : export_index(inputs, output, selection, selection_words(arguments), report);
  if (output == kStandardOutput) {
    print(bytes);
  } else {
    write_atomically(output, bytes);
  }
  return 0;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write an HTML report, a picture, or another tool's format",
          .usages = {"[FILE...] [-f FORMAT] [-o OUT] [options]"},
          .description =
              "Writes the samples as one HTML page that works offline (html), the graph of call sites (svg, "
              "which needs "
              "Graphviz, or dot), a flame graph, or a file for another viewer. Several recordings are read "
              "as one, except by "
              "index, which lists them and links each one's report, writing that beside the recording where "
              "it is missing "
              "or out of date. With no FILE, the newest recording in this folder is read.",
          .groups = {{"Output",
                      {{"format", 'f', format_names("|"),
                        "What to write. Without it, OUT's ending tells: .html, .svg, .flame.svg, .dot, "
                        ".pb.gz, .folded, "
                        ".json (speedscope) or .callgrind."},
                       {"output", 'o', "OUT", "Where to write it. The default is standard output."},
                       command_lines_option()}},
                     selection_options()},
          .examples = {{"stackshot export slow.shot -o slow.html",
                        "The report, to open in a browser or to mail."},
                       {"stackshot export slow.shot --top 15 -o graph.svg",
                        "The call graph of the 15 most telling sites."},
                       {"stackshot export slow.shot --state running -o slow.pb.gz",
                        "The samples that were not waiting, for pprof."},
                       {"stackshot export -f index profile/*.shot -o profile/index.html",
                        "One page that links many reports."}},
          .run = run_export};
}

}  // namespace stackshot::cli
