#include "stackshot/views/html/html.hpp"

#include <fmt/format.h>

#include "page_data.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/views/assets.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "whole_job.hpp"

namespace stackshot {
namespace {

std::string concatenated(std::initializer_list<std::string> names, const char* extension) {
  std::string text;
  for (const std::string& name : names) text += asset("report/" + name + extension);
  return text;
}

std::string origin_tag(const Recording& recording, const std::string& options) {
  const std::string saved = serialize(recording);
  return fmt::format(R"(<meta name="origin" content="{}-{:08x}-{:08x}">)", saved.size(), checksum(saved),
                     checksum(options));
}

}  // namespace

std::string report_html(const Profile& profile, const TextStyle& style, const std::string& options) {
  const WholeJob job = whole_job(profile);
  const std::string data = job.part ? page_data(analyze(*job.part, profile.selection), job, style, options)
                                    : page_data(profile, job, style, options);
  // A page of a part is never taken to be up to date, which spares writing out the whole to compare.
  return fill(asset("report/page.html"),
              {{"ORIGIN", job.part ? "" : origin_tag(profile.recording, options)},
               {"TITLE", xml_text(profile_title(profile))},
               {"STYLE", concatenated({"theme", "layout", "ranking", "detail", "pictures"}, ".css")},
               // Only "<" can end or upset a script element, and JSON has it only inside strings.
               {"DATA", replace_each(data, {{"<", "\\u003c"}})},
               {"SCRIPT", concatenated({"data",     "search",  "count",    "rows",     "notes",   "relations",
                                        "state",    "parts",   "place",    "findings", "ranking", "waiting",
                                        "detail",   "samples", "flame",    "calls",    "layers",  "graph",
                                        "timeline", "job",     "controls", "keys",     "main"},
                                       ".js")}});
}

bool is_report_html(std::string_view text) {
  return text.find(R"(<meta name="generator" content="stackshot report">)") != std::string::npos;
}

bool is_report_of(std::string_view text, const Recording& recording, const std::string& options) {
  return text.find(origin_tag(recording, options)) != std::string::npos;
}

}  // namespace stackshot
