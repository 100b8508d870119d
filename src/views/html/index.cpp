#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/assets.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/html/html.hpp"

namespace stackshot {
namespace {

/// Every byte that could start a scheme, a query or a fragment is spelled out.
std::string link(std::string_view path, std::string_view label) {
  std::string url;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) ||
                          std::string_view("/._-~").find(letter) != std::string::npos;
    url += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return fmt::format(R"(<a href="{}">{}</a>)", url, xml_text(label));
}

std::string row_of(const IndexEntry& entry) {
  const std::string name = entry.report.empty() ? xml_text(entry.name) : link(entry.report, entry.name);
  if (!entry.problem.empty()) {
    return fmt::format("<tr><td>{}</td><td colspan=\"4\" class=\"faint\">{}</td></tr>\n", name,
                       xml_text(entry.problem));
  }
  std::vector<std::string> files;
  files.reserve(entry.files.size());
  for (const IndexEntry::Link& file : entry.files) files.push_back(link(file.path, file.label));
  std::string findings;
  for (const std::string& finding : entry.findings) findings += fmt::format("<p>{}</p>", xml_text(finding));
  return fmt::format(R"(<tr><td>{}</td><td class="number">{}{}</td><td class="number optional">{}</td>)"
                     R"(<td>{}</td><td class="optional">{}</td></tr>{})",
                     name, entry.whole_run ? "" : "≥ ", duration_text(entry.seconds), entry.samples, findings,
                     joined(files, " · "), '\n');
}

}  // namespace

void summarize(const Profile& analysed, IndexEntry& entry) {
  const Profile profile = as_shown(analysed);
  const Overview overview = overview_of(profile);
  entry.seconds = overview.window.duration;
  entry.whole_run = overview.window.whole_run;
  entry.samples = profile.counted.size();
  for (const Finding& finding : findings_of(profile, overview))
    entry.findings.push_back(printable(finding.text));
  if (!entry.findings.empty()) return;
  // Under --by there are none, and the ranking's first row stands in.
  if (const std::vector<Row> rows = rank_sites(profile); !rows.empty()) {
    entry.findings.push_back(fmt::format("{}% of the time is in {}.", points(rows[0].share.value),
                                         site_label(profile, rows[0].site)));
  }
}

std::string index_html(std::vector<IndexEntry> entries) {
  std::ranges::stable_sort(entries, std::greater(), &IndexEntry::seconds);
  std::string rows;
  double seconds = 0;
  for (const IndexEntry& entry : entries) {
    rows += row_of(entry);
    seconds += entry.seconds;
  }
  return fill(
      asset("report/index.html"),
      {{"STYLE", fmt::format("{}{}", asset("report/theme.css"), asset("report/index.css"))},
       {"FACTS", fmt::format("{} · {} in all", counted(entries.size(), "recording"), duration_text(seconds))},
       {"ROWS", rows}});
}

}  // namespace stackshot
