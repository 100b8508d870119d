#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "page_parts.hpp"
#include "stackshot/analysis/query/typical.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/memory.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostTypical = 20;
constexpr std::size_t kMostOwnLines = 100;

/// A warning on cut stacks has their samples, so that it can be counted again.
Json warnings_of(const Profile& shown, Overview overview, bool is_part, PageTables& tables) {
  if (is_part) overview.missing_ranks.clear();
  std::map<std::pair<StackEnd, std::string_view>, std::vector<Id>> faulty;
  for (const Id sample : tables.samples()) {
    const Stack& stack = shown.recording.stacks[shown.paths[shown.path_of_sample[sample]].stack];
    if (stack.end != StackEnd::complete) faulty[{stack.end, stack.reason}].push_back(sample);
  }
  Json warnings = Json::array();
  for (const HeaderLine& line : header_lines(shown, overview)) {
    const auto fault = std::ranges::find_if(faulty, [&](const auto& entry) {
      return line.text.ends_with(fmt::format(" {}: {}", to_string(entry.first.first), entry.first.second));
    });
    warnings.push_back({{"text", printable(line.text)},
                        {"isCommand", line.kind == HeaderLine::Kind::command},
                        {"isDetail", line.kind == HeaderLine::Kind::detail},
                        {"set", fault == faulty.end() ? Json() : Json(tables.set(fault->second))}});
  }
  return warnings;
}

Json rows_of_run(const Profile& shown, const Screen& screen, const Places& places, PageTables& tables) {
  const MemoryGrowth growth = memory_growth(shown);
  const auto typical_of = [&](const std::vector<Id>& traces) {
    std::vector<Id> samples = typical_first(shown, shown.samples_of(traces));
    samples.resize(std::min(samples.size(), kMostTypical));
    for (Id& sample : samples) ++sample;
    return samples;
  };
  Json written = Json::object();
  for (const Row& row : rank_sites(shown)) {
    if (shown.sites[row.site].mine && written.size() < kMostOwnLines)
      written[std::to_string(tables.line(row.site))] = {{"typical", typical_of(row.traces)}};
  }
  for (const auto* rows :
       {&screen.blocks, &screen.own, &screen.operators, &screen.libraries, &screen.callers, &screen.kinds}) {
    for (const ScreenRow& row : *rows) {
      Json facts = Json::array();
      for (const CommonFact& fact : row.facts)
        facts.push_back({{"text", printable(fact.text)}, {"set", tables.set(fact.samples)}});
      written[std::to_string(row.site ? tables.place(places, *row.site) : tables.label(row.label))] = {
          {"typical", typical_of(row.traces)},
          {"facts", facts},
          {"hasSpeedup", row.has_speedup},
          {"memory", row.is_line ? memory_note(growth, *row.site).value_or("") : ""}};
    }
  }
  return written;
}

}  // namespace

Json whole_run(const Profile& shown, const Places& places, bool is_part, PageTables& tables) {
  const Screen screen = fold_screen(shown);
  const SectionTitles titles = section_titles(shown, screen);
  const auto site_of = [&](std::optional<Id> site) {
    return site ? Json(tables.place(places, places.of_site(*site))) : Json();
  };
  Json findings = Json::array();
  for (const Finding& finding : screen.findings) {
    findings.push_back({{"text", printable(finding.text)},
                        {"site", site_of(finding.site)},
                        {"repeatedAt", site_of(finding.repeated_at)},
                        {"set", tables.set(finding.samples)}});
  }
  return {{"findings", findings},
          {"warnings", warnings_of(shown, screen.overview, is_part, tables)},
          {"titles",
           {{"blocks", titles.blocks},
            {"own", titles.own},
            {"operators", titles.operators},
            {"libraries", titles.libraries},
            {"callers", titles.callers},
            {"kinds", titles.kinds},
            {"waits", titles.waits}}},
          {"rows", rows_of_run(shown, screen, places, tables)}};
}

}  // namespace stackshot
