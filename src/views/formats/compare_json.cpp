#include "stackshot/views/formats/compare_json.hpp"

#include <array>

#include "json_parts.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot {
namespace {

/// A site's seconds are not given where more of a run than this has no samples.
constexpr double kMostMissed = 0.05;

Json line_json(const Profiles& profiles, const Line& line) {
  Json json = described_site(*profiles[line.side()], line.site());
  if (line.extent == Line::Extent::site) return json;
  json["file"] = json["line"] = json["source"] = Json();
  if (line.extent == Line::Extent::module || !json["function"].is_null()) json["address"] = Json();
  return json;
}

std::size_t missed_instants(const Recording& recording) {
  std::size_t missed = 0;
  for (const Window& window : recording.windows) missed += window.missed;
  return missed;
}

Json tidy_or_null(const std::optional<double>& number) { return number ? Json(tidy(*number)) : Json(); }

void add_growth(Json& json, const Scale& scale, const Growth& growth) {
  static constexpr std::array kFits = {"power", "no-power", "cannot-tell"};
  const Power& power = growth.power;
  for (const Measurement& measurement : growth.measurements)
    json["seconds"].push_back(tidy(measurement.seconds));
  json["fit"] = kFits.at(static_cast<std::size_t>(power.fit));
  json["exponent"] = power.low && power.high ? Json(tidy(power.exponent)) : Json();
  json["exponent_low"] = tidy_or_null(power.low);
  json["exponent_high"] = tidy_or_null(power.high);
  if (!scale.at) return;
  const std::optional<Prediction>& prediction = growth.prediction;
  json["predicted_seconds"] = prediction ? Json(tidy(prediction->seconds)) : Json();
  json["predicted_low"] = prediction ? Json(tidy(prediction->low)) : Json();
  json["predicted_high"] = prediction ? Json(tidy(prediction->high)) : Json();
  if (&growth != &scale.whole) json["predicted_share"] = prediction ? Json(tidy(growth.share)) : Json();
}

}  // namespace

std::string diff_json(const Diff& diff, const Profile& base, const Profile& changed,
                      std::optional<double> limit, std::optional<std::size_t> top, const Spill& spill) {
  const auto length = [&](const Runs& runs) {
    return diff.in_seconds() ? Json(tidy(runs.mean_length())) : Json();
  };
  JsonWriter out({{"version", kJsonVersion},
                  {"measure", diff.in_seconds() ? "seconds" : "share"},
                  {"text", diff_sentence(diff)},
                  {"slower", limit ? Json(judge(*diff.slowdown, *limit) == Judgement::too_slow) : Json()},
                  {"base_samples", base.counted.size()},
                  {"new_samples", changed.counted.size()},
                  {"base_runs", diff.base.runs.each.size()},
                  {"new_runs", diff.changed.runs.each.size()},
                  {"base_seconds", length(diff.base.runs)},
                  {"new_seconds", length(diff.changed.runs)},
                  {"base_missed", missed_instants(base.recording)},
                  {"new_missed", missed_instants(changed.recording)}},
                 spill);
  out.open_list("sites");
  const std::vector<Change> by_thread = compare_shares(base, changed, diff.lines);
  const std::vector<Change> by_wall = compare_shares(by_wall_clock(base), by_wall_clock(changed), diff.lines);
  const bool has_seconds =
      diff.in_seconds() && std::max(diff.base.runs.missed, diff.changed.runs.missed) <= kMostMissed;
  std::size_t count = 0;
  for (const Change& change : diff.changes) {
    const Line& line = diff.lines[change.line];
    const Change& shares = by_thread[change.line];
    const Change& wall = by_wall[change.line];
    if (shares.before + shares.after + wall.before + wall.after == 0) continue;
    if (count++ == top) break;
    const auto number = [&](const Profile& profile, const std::vector<Id>& sites) {
      const bool has_line =
          line.extent == Line::Extent::site && !sites.empty() && profile.sites[sites[0]].line != 0;
      return has_line ? Json(profile.sites[sites[0]].line) : Json();
    };
    const Profile& describer = *diff.profiles()[line.side()];
    const bool is_stan = describer.is_stan_line(describer.sites[line.site()]);
    Json site = line_json(diff.profiles(), line);
    site.update({{"change", tidy(change.amount())},
                 {"margin", tidy(change.margin)},
                 {"changed", change.is_changed},
                 {"base", tidy(shares.before)},
                 {"new", tidy(shares.after)},
                 {"significant", shares.is_changed},
                 {"base_line", number(base, line.sites[0])},
                 {"new_line", number(changed, line.sites[1])},
                 {"base_seconds", has_seconds ? Json(tidy(change.before)) : Json()},
                 {"new_seconds", has_seconds ? Json(tidy(change.after)) : Json()},
                 {"base_wall", tidy(wall.before)},
                 {"new_wall", tidy(wall.after)},
                 {"base_reverse", is_stan ? Json(tidy(shares.base_reverse.value)) : Json()},
                 {"new_reverse", is_stan ? Json(tidy(shares.new_reverse.value)) : Json()}});
    out.add(site);
  }
  return out.finish();
}

std::string scale_json(const Scale& scale, std::optional<std::size_t> top, const Spill& spill) {
  Json json = {{"version", kJsonVersion},
               {"text", scale_sentence(scale)},
               {"sizes", scale.sizes},
               {"at", or_null(scale.at)}};
  add_growth(json["whole"], scale, scale.whole);
  JsonWriter out(json, spill);
  out.open_list("sites");
  std::size_t count = 0;
  for (const Growth& growth : scale.growths) {
    if (count++ == top) break;
    Json site = line_json(scale.profiles(), scale.lines[growth.line]);
    add_growth(site, scale, growth);
    out.add(site);
  }
  return out.finish();
}

}  // namespace stackshot
