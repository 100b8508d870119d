#include <fmt/format.h>

#include <map>

#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {

std::string folded_text(const Profile& profile) {
  std::map<Id, std::string> labels;
  std::map<std::string, std::size_t> lines;
  for (const Trace& trace : profile.traces) {
    std::string line;
    for (const Id site : sites_of_steps(profile, bounded_steps(profile, profile.path_of(trace)))) {
      // The format has no way to quote its separator, which Rust's array types hold.
      if (!labels.contains(site)) labels[site] = replace_each(site_label(profile, site), {{";", ","}});
      if (!line.empty()) line += ';';
      line += labels[site];
    }
    lines[line] += trace.samples.size();
  }
  std::string text;
  for (const auto& [line, hits] : lines) text += fmt::format("{} {}\n", line, hits);
  return text;
}

}  // namespace stackshot
