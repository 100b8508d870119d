#include "screens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "filters.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/query/typical.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostScreens = 100;
/// Each screen passes over the samples, frames and names, so a large recording gets fewer.
constexpr std::size_t kMostWork = 1'000'000;
constexpr std::size_t kBytesPerStep = 10;  // Of the names that a screen matches against patterns.
constexpr std::size_t kMostTypical = 20;
constexpr std::size_t kMostParts = 20;

class ScreenWriter {
 public:
  ScreenWriter(const Profile& shown, bool is_part, PageTables& tables)
      : profile_(shown), is_part_(is_part), tables_(tables) {}

  Json write(const Filter& filter) {
    const Screen screen = fold_screen(profile_);
    const SectionTitles titles = section_titles(profile_, screen);
    Json own = section(titles.own, screen.own);
    own["spare"] = spare_lines();
    return {{"filters", filter.key()},
            {"counted", tables_.set(profile_.counted)},
            {"byWall", profile_.wall.has_value()},
            {"isParallel", profile_.wall && profile_.wall->is_parallel},
            {"allIdle", profile_.all_idle},
            {"warnings", warnings()},
            {"trunk", lines(screen.trunk)},
            {"sections",
             Json::array({section(titles.blocks, screen.blocks), own,
                          section(titles.operators, screen.operators, operator_samples(screen)),
                          section(titles.libraries, screen.libraries), section(titles.kinds, screen.kinds)})},
            {"waitsTitle", titles.waits},
            {"waits", waits(screen)},
            {"idle", idle_groups()}};
  }

 private:
  std::vector<Id> lines(std::vector<Id> sites) const {
    for (Id& site : sites) site = tables_.line(site);
    return sites;
  }

  Json part(const std::string& name, const std::vector<Id>& samples, bool is_inner = false) {
    return {{"name", bounded_name(profile_, name)}, {"set", tables_.set(samples)}, {"isInner", is_inner}};
  }

  Json part(const Part& some, bool is_inner = false) {
    return part(some.name, some.traces.empty() ? some.samples : profile_.samples_of(some.traces), is_inner);
  }

  Json passes(const ScreenRow& row) {
    std::vector<Id> forward, reverse;
    for (const Id trace : row.traces) {
      const std::vector<Id>& own = profile_.traces[trace].samples;
      std::vector<Id>& pass =
          reverse_share(profile_, {row.sites.back()}, {trace}).hits > 0 ? reverse : forward;
      pass.insert(pass.end(), own.begin(), own.end());
    }
    return Json::array({part("forward", forward), part("reverse", reverse)});
  }

  Json notes(const ScreenRow& row) {
    Json notes = Json::array();
    const auto add = [&](const char* kind, const char* lead, Json parts) {
      if (parts.size() > kMostParts) parts.erase(parts.begin() + kMostParts, parts.end());
      if (!parts.empty()) notes.push_back({{"kind", kind}, {"lead", lead}, {"parts", std::move(parts)}});
    };
    if (row.reverse.hits > 0) add("shares", "", passes(row));
    Json calls, blocked, findings;
    for (const LibraryCall& call : row.calls) {
      calls.push_back(part(call.first));
      if (call.inner) calls.push_back(part(*call.inner, true));
    }
    for (const Part& call : row.blocked) {
      if (blocked.size() < kMostParts) blocked.push_back(part(call));
    }
    for (const Finding& finding : row.findings) findings.push_back(part(finding.text, finding.samples));
    add("calls", "spent in", calls);
    add("shares", "blocked in", blocked);
    if (row.page_faults.share.hits > 0) add("shares", "", Json::array({part(row.page_faults)}));
    add("facts", "", findings);
    return notes;
  }

  Json row_of(const ScreenRow& row) {
    const bool is_line = !row.sites.empty() && profile_.sites[row.sites.back()].mine;
    const auto page_site = [&](Id site) { return is_line ? tables_.line(site) : tables_.function(site); };
    Json from = Json::array();
    for (std::size_t index = 0; index + 1 < row.sites.size(); ++index) {
      from.push_back(page_site(row.sites[index]));
      if (index == 0 && row.has_gap) from.push_back(nullptr);
    }
    const std::vector<Id> samples = profile_.samples_of(row.traces);
    std::vector<Id> typical = typical_first(profile_, samples);
    typical.resize(std::min(typical.size(), kMostTypical));
    for (Id& sample : typical) ++sample;
    return {{"site", row.sites.empty() ? tables_.label(row.label) : page_site(row.sites.back())},
            {"set", tables_.set(samples)},
            {"typical", typical},
            {"from", from},
            {"candidates", lines(row.candidates)},
            {"notes", notes(row)},
            {"hasSpeedup", row.has_speedup}};
  }

  Json section(const std::string& title, const std::vector<ScreenRow>& rows, std::optional<Id> set = {}) {
    Json written = Json::array();
    for (const ScreenRow& row : rows) written.push_back(row_of(row));
    return {{"title", title}, {"set", or_null(set)}, {"rows", written}};
  }

  /// What the share in the title of the reverse pass is of.
  std::optional<Id> operator_samples(const Screen& screen) {
    if (screen.operators.empty()) return std::nullopt;
    Screen unused;
    return tables_.set(profile_.samples_of(fold_reverse_pass(profile_, unused)));
  }

  std::vector<Id> spare_lines() const {
    std::vector<Id> sites;
    for (const Row& row : rank_sites(profile_)) {
      if (profile_.sites[row.site].mine && !is_seen_enough(profile_, row.share)) sites.push_back(row.site);
    }
    return lines(sites);
  }

  Json warnings() {
    Overview overview = overview_of(profile_);
    if (is_part_) overview.missing_ranks.clear();
    std::map<std::pair<StackEnd, std::string_view>, std::vector<Id>> faulty;
    for (const Id sample : profile_.counted) {
      const Stack& stack = profile_.recording.stacks[profile_.paths[profile_.path_of_sample[sample]].stack];
      if (stack.end != StackEnd::complete) faulty[{stack.end, stack.reason}].push_back(sample);
    }
    Json warnings = Json::array();
    for (const HeaderLine& line : header_lines(profile_, overview)) {
      const auto fault = std::ranges::find_if(faulty, [&](const auto& entry) {
        return line.text.ends_with(fmt::format(" {}: {}", to_string(entry.first.first), entry.first.second));
      });
      warnings.push_back({{"text", printable(line.text)},
                          {"isCommand", line.kind == HeaderLine::Kind::command},
                          {"set", fault == faulty.end() ? Json() : Json(tables_.set(fault->second))}});
    }
    return warnings;
  }

  Json waits(const Screen& screen) {
    Json rows = Json::array();
    for (const WaitRow& row : screen.waits) {
      rows.push_back({{"site", row.site ? Json(tables_.line(*row.site)) : Json()},
                      {"label", printable(row.label)},
                      {"holder", row.holder ? Json(tables_.line(*row.holder)) : Json()},
                      {"set", tables_.set(row.samples)}});
    }
    return rows;
  }

  Json idle_groups() const {
    Json groups = Json::array();
    for (const ThreadGroup& group : profile_.idle) {
      if (tables_.has_sample(group.sample))
        groups.push_back({{"sample", group.sample + 1}, {"threads", group.threads}});
    }
    return groups;
  }

  const Profile& profile_;
  bool is_part_;
  PageTables& tables_;
};

}  // namespace

Json prepare_screens(const Profile& lines, const std::vector<Id>& samples, bool is_part, PageTables& tables) {
  std::size_t work = 1 + lines.sites.size() + 10 * lines.recording.samples.size();
  for (const Path& path : lines.paths) work += path.frames.size();
  for (const Site& site : lines.sites) work += lines.name_of(site).size() / kBytesPerStep;
  Json screens = Json::array();
  for (const Filter& filter : page_filters(lines, samples, std::min(kMostScreens, kMostWork / work))) {
    const Profile shown = as_shown(reselect(lines, filter.narrow(lines.selection)));
    screens.push_back(ScreenWriter(shown, is_part, tables).write(filter));
  }
  return screens;
}

}  // namespace stackshot
