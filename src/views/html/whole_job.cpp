#include "whole_job.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "page_data.hpp"
#include "stackshot/recording/excerpt.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

/// What a browser counts again within a second.
constexpr std::size_t kSamplesOnPage = 25'000;
constexpr std::size_t kMostWindowsOnPage = 250;
constexpr std::size_t kFewestWindowsOnPage = 16;
constexpr std::size_t kMostOddRanks = 16;
constexpr std::size_t kMostBins = 100;
constexpr std::size_t kNoteColumns = 140;

/// Those that hold a rank that --rank chose. All without it.
std::vector<Id> chosen_windows(const Recording& recording, const std::vector<int>& chosen) {
  const std::set<int> ranks(chosen.begin(), chosen.end());
  std::set<Id> windows;
  for (const Process& process : recording.processes) {
    if (ranks.empty() || (process.rank && ranks.contains(*process.rank))) windows.insert(process.window);
  }
  return {windows.begin(), windows.end()};
}

/// Neighbouring ranks share a bar, which spans their least and most, so that one odd rank stays in sight.
Json rank_bins(const Profile& profile, const std::vector<double>& shares) {
  const auto rank_at = [&](auto share) {
    return profile.weight_by_rank[std::size_t(share - shares.begin())].rank;
  };
  const auto size = std::ptrdiff_t((shares.size() + kMostBins - 1) / kMostBins);
  Json bins = Json::array();
  for (auto first = shares.begin(); first != shares.end();) {
    const auto end = first + std::min(size, shares.end() - first);
    const auto one = [&](auto share) { return Json{{"rank", rank_at(share)}, {"value", *share}}; };
    bins.push_back({{"first", rank_at(first)},
                    {"last", rank_at(end - 1)},
                    {"mean", std::accumulate(first, end, 0.0) / double(end - first)},
                    {"least", one(std::min_element(first, end))},
                    {"most", one(std::max_element(first, end))}});
    first = end;
  }
  return bins;
}

class JobScreen {
 public:
  explicit JobScreen(const Profile& shown) : profile_(shown) {}

  Json write() {
    const Screen screen = fold_screen(profile_);
    const SectionTitles titles = section_titles(profile_, screen);
    const Overview& overview = screen.overview;
    Json warnings = Json::array();
    for (const HeaderLine& line : header_lines(profile_, overview)) {
      if (line.kind != HeaderLine::Kind::detail) warnings.push_back(printable(line.text));
    }
    Json findings = Json::array();
    for (const Finding& finding : screen.findings) findings.push_back(printable(finding.text));
    return {
        {"facts", page_facts(profile_, overview)},
        {"samples", profile_.counted.size()},
        {"ranks", profile_.weight_by_rank.size()},
        {"byWall", profile_.wall && profile_.wall->is_parallel},
        {"findings", findings},
        {"warnings", warnings},
        {"sections",
         Json::array({section(titles.blocks, screen.blocks), section(titles.own, screen.own),
                      section(titles.operators, screen.operators),
                      section(titles.libraries, screen.libraries), section(titles.callers, screen.callers),
                      section(titles.kinds, screen.kinds), section(titles.waits, screen.waits)})}};
  }

  /// The furthest out, of each row that has outliers.
  const std::set<int>& odd_ranks() const { return odd_ranks_; }

 private:
  template <typename AnyRow>
  Json section(const std::string& title, const std::vector<AnyRow>& rows) {
    Json written = Json::array();
    for (const AnyRow& row : rows) written.push_back(row_of(row));
    return {{"title", title}, {"rows", written}};
  }

  Json row_of(const ScreenRow& row) {
    Json json = common(row.site, row.label, row_notes(profile_, row, kNoteColumns), row.spread,
                       profile_.samples_of(row.traces));
    json["share"] = {{"value", row.share.value}, {"low", row.share.low}, {"high", row.share.high}};
    return json;
  }

  Json row_of(const WaitRow& row) {
    Json json = common(row.site, row.label, wait_notes(profile_, row), row.spread, row.samples);
    json["threads"] = row.threads;
    return json;
  }

  Json common(std::optional<Id> id, const std::string& label, std::vector<std::string> notes,
              const std::optional<Spread>& spread, const std::vector<Id>& samples) {
    for (std::string& note : notes) note = printable(trim(note));
    Json json = {{"name", printable(label)}, {"place", ""},          {"source", ""}, {"mine", false},
                 {"notes", notes},           {"bins", Json::array()}};
    if (id) {
      const Site& site = profile_.sites[*id];
      json["name"] = bounded_name(profile_, profile_.name_of(site));
      json["place"] = bounded_name(profile_, site.mine ? profile_.place_of(site) : profile_.module_of(site));
      json["source"] = printable(site.mine ? profile_.source_of(site) : "");
      json["mine"] = site.mine;
    }
    if (!spread) return json;
    json["bins"] = rank_bins(profile_, shares_by_rank(profile_, samples));
    if (spread->outliers > 0 && odd_ranks_.size() < kMostOddRanks) {
      const bool is_above = spread->most - spread->median > spread->median - spread->least;
      odd_ranks_.insert(is_above ? spread->most_rank : spread->least_rank);
    }
    return json;
  }

  const Profile& profile_;
  std::set<int> odd_ranks_;
};

/// One from each of `count` runs of windows. Its place within the run varies, since ranks at a fixed stride
/// may all have the same place in their nodes.
void keep_some(const std::vector<Id>& windows, std::size_t count, std::vector<bool>& kept) {
  constexpr std::size_t kScatter = 7919;
  for (std::size_t run = 0; run < count; ++run) {
    const std::size_t first = run * windows.size() / count;
    const std::size_t size = (run + 1) * windows.size() / count - first;
    kept[windows[first + run * kScatter % size]] = true;
  }
}

}  // namespace

WholeJob whole_job(const Profile& profile) {
  const Recording& recording = profile.recording;
  const std::size_t room =
      std::clamp(kSamplesOnPage * recording.windows.size() / (recording.samples.size() + 1),
                 kFewestWindowsOnPage, kMostWindowsOnPage);
  const auto fits = [&](std::size_t windows) { return windows <= 2 * room; };
  const std::vector<Id> windows = chosen_windows(recording, profile.selection.ranks);
  const bool is_thinned = !fits(windows.size());

  WholeJob job;
  std::set<int> odd_ranks;
  if (is_thinned || profile.weight_by_rank.size() >= kManyRanks) {
    Selection by_line = profile.selection;
    by_line.by = RankBy::site;
    by_line.owner.reset();
    const Profile shown = as_shown(profile.selection.by == RankBy::site ? reselect(profile, by_line)
                                                                        : analyze(recording, by_line));
    JobScreen screen(shown);
    job.screen = screen.write();
    job.screen["isThinned"] = is_thinned;
    odd_ranks = screen.odd_ranks();
  }
  if (fits(recording.windows.size())) return job;

  std::vector<bool> kept(recording.windows.size());
  keep_some(windows, is_thinned ? room : windows.size(), kept);
  for (const Process& process : recording.processes) {
    if (process.rank && odd_ranks.contains(*process.rank)) kept[process.window] = true;
  }
  if (windows.empty()) kept.front() = true;  // A recording has a window.
  drop_unused(job.part.emplace(only_windows(recording, kept)));
  for (Id id = 0; id < recording.samples.size(); ++id) {
    if (kept[recording.process_of(recording.samples[id]).window]) job.sample_ids.push_back(id + 1);
  }
  return job;
}

}  // namespace stackshot
