#include "tables.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "stackshot/analysis/profile/sites.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {

std::string ranking_name(RankBy by) {
  return std::array{"site", "function", "module", "address"}.at(static_cast<std::size_t>(by));
}

PageTables::PageTables(const Profile& exported, const Profile& lines, std::vector<Id> samples)
    : samples_(std::move(samples)), place_of_sample_(lines.recording.samples.size()) {
  std::ranges::stable_sort(samples_, {}, [&](Id id) {
    const Sample& sample = lines.recording.samples[id];
    return std::tuple(lines.path_of_sample[id], sample.thread, sample.state);
  });
  for (Id place = 0; place < samples_.size(); ++place) place_of_sample_[samples_[place]] = place;

  site_of_frame_[ranking_name(exported.selection.by)] = add_code(exported);
  for (const RankBy by : {RankBy::site, RankBy::function, RankBy::module}) {
    if (by == exported.selection.by) continue;
    if (by == RankBy::site) first_line_ = static_cast<Id>(sites_.size());
    Profile other{lines.recording, lines.selection, lines.names};
    other.selection.by = by;
    find_sites(other);
    site_of_frame_[ranking_name(by)] = add_code(other);
  }
  function_of_line_.resize(lines.sites.size());
  for (Id frame = 0; const Id site : site_of_frame_["function"])
    function_of_line_[lines.site_of_frame[frame++]] = site;
  add_owners(lines);
}

Id PageTables::text(std::string_view raw) {
  const auto known = known_texts_.find(raw);
  if (known != known_texts_.end()) return known->second;
  texts_.push_back(printable(raw));
  return known_texts_[std::string(raw)] = static_cast<Id>(texts_.size() - 1);
}

Id PageTables::set(const std::vector<Id>& samples) {
  std::vector<Id> places;
  for (const Id sample : samples) {
    if (const std::optional<Id> place = place_of_sample_[sample]) places.push_back(*place);
  }
  std::ranges::sort(places);
  std::vector<Id> lengths;
  for (Id end = 0; const Id place : places) {
    if (lengths.empty() || place > end) lengths.insert(lengths.end(), {place - end, 0});
    ++lengths.back();
    end = place + 1;
  }
  return known_sets_.intern(sets_, lengths, [&] { return lengths; });
}

Id PageTables::label(const std::string& name) {
  const auto known = labels_.find(name);
  return known != labels_.end() ? known->second : labels_[name] = add_name("", name, "");
}

Id PageTables::add_name(std::string_view ranking, std::string_view name, std::string_view place) {
  sites_.push_back(
      Json::array({text(ranking), text(name), text(name), text(place), text(""), nullptr, 0, false, true}));
  return static_cast<Id>(sites_.size() - 1);
}

std::vector<Id> PageTables::add_code(const Profile& profile) {
  const Recording& recording = profile.recording;
  const auto first = static_cast<Id>(sites_.size());
  const Id ranking = text(ranking_name(profile.selection.by));
  for (const Site& site : profile.sites) {
    const std::string_view name = profile.name_of(site);
    const bool is_named = site.function && !recording.functions[*site.function].name.empty();
    sites_.push_back(Json::array({ranking, text(bounded_name(profile, name)),
                                  text(is_named ? recording.functions[*site.function].name : name),
                                  text(bounded_name(profile, profile.place_of(site))),
                                  text(bounded_name(profile, profile.module_of(site))), or_null(site.file),
                                  site.line, site.mine, is_named}));
  }
  std::vector<Id> sites = profile.site_of_frame;
  for (Id& site : sites) site += first;
  return sites;
}

void PageTables::add_owners(const Profile& profile) {
  for (const auto& [ranking, owner] : {std::pair("process", Owner::process), {"thread", Owner::thread}}) {
    std::map<Id, Id> known;
    for (Id thread = 0; thread < profile.recording.threads.size(); ++thread) {
      const auto [site, is_new] = known.try_emplace(owner_of(profile.recording, thread, owner));
      if (is_new) site->second = add_name(ranking, owner_name(profile.recording, thread, owner), "");
      site_of_thread_[ranking].push_back(site->second);
    }
  }
}

void PageTables::write(Json& data) const {
  data["texts"] = texts_;
  data["sites"] = sites_;
  data["siteOfFrame"] = site_of_frame_;
  data["siteOfThread"] = site_of_thread_;
  data["sets"] = sets_;
}

}  // namespace stackshot
