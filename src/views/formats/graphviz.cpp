#include "stackshot/views/formats/graphviz.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "stackshot/support/error.hpp"
#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

std::optional<std::string> lay_out(std::string_view graph) {
  const std::optional<ProgramOutput> output = run_program({"dot", "-Tsvg"}, graph);
  if (!output && errno == ENOENT) return std::nullopt;
  if (output && trim(output->out).ends_with("</svg>")) return output->out;
  const std::string cause = !output               ? system_message(errno)
                            : output->err.empty() ? "it gave no picture"
                                                  : std::string(trim(split_lines(output->err).at(0)));
  throw Error(fmt::format("Graphviz's dot could not lay out the graph: {}", cause),
              "`-f dot` writes the graph for you to lay out, and a lower --top makes it smaller.");
}

}  // namespace stackshot
