#include "stackshot/views/html/html.hpp"

#include "page_data.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/views/assets.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {
namespace {

std::string concatenated(std::initializer_list<std::string> names, const char* extension) {
  std::string text;
  for (const std::string& name : names) text += asset("report/" + name + extension);
  return text;
}

}  // namespace

std::string report_html(const Profile& profile, const TextStyle& style, const std::string& options) {
  return fill(asset("report/page.html"),
              {{"TITLE", xml_text(profile_title(profile))},
               {"STYLE", concatenated({"theme", "layout", "ranking", "detail", "pictures"}, ".css")},
               // Only "<" can end or upset a script element, and JSON has it only inside strings.
               {"DATA", replace_each(page_data(profile, style, options), {{"<", "\\u003c"}})},
               {"SCRIPT", concatenated({"data", "count", "state", "parts", "ranking", "detail", "samples",
                                        "flame", "graph", "timeline", "controls", "main"},
                                       ".js")}});
}

bool is_report_html(std::string_view text) {
  return text.find(R"(<meta name="generator" content="stackshot report">)") != std::string::npos;
}

}  // namespace stackshot
