#include <algorithm>
#include <cstdint>
#include <set>

#include "page_parts.hpp"
#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/analysis/query/frame_runs.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {
namespace {

class PathWriter {
 public:
  PathWriter(const Profile& lines, const Places& places, PageTables& tables)
      : profile_(lines), places_(places), tables_(tables) {
    for (const CostKind& kind : known_costs()) costs_.emplace_back(lines, kind);
  }

  Json write(Id sample) {
    const Path& path = profile_.paths[profile_.path_of_sample[sample]];
    const Stack& stack = profile_.recording.stacks[path.stack];
    const CountedStack counted = places_.stack_of(path);
    const WaitRow wait = wait_row_of(profile_, path);
    std::vector<std::size_t> joins = path.joined_again_at;
    if (path.joined_at) joins.insert(joins.begin(), *path.joined_at);
    std::vector<Id> reverse, candidates;
    for (const Id frame : path.frames) {
      if (profile_.recording.frames[frame].role == FrameRole::reverse) reverse.push_back(line_of(frame));
    }
    for (const Id frame : stack.candidates) candidates.push_back(line_of(frame));
    return {{"steps", steps(path)},
            {"unseen", unseen(sample, path)},
            {"runs", runs(path)},
            {"joins", joins},
            {"places", counted.places},
            {"hidden", counted.hidden},
            {"calls", calls(path, counted)},
            {"tags", tags(path)},
            {"reverse", reverse},
            {"candidates", candidates},
            {"tellingSite", line_or_null(telling_site(profile_, path))},
            {"wait",
             {{"site", line_or_null(wait.site)},
              {"label", printable(wait.label)},
              {"isJoin", path.call == WaitCall::join}}},
            {"end", to_string(stack.end)},
            {"reason", printable(stack.reason)}};
  }

 private:
  Id line_of(Id frame) const { return tables_.line(profile_.site_of_frame[frame]); }
  Json line_or_null(std::optional<Id> site) const { return site ? Json(tables_.line(*site)) : Json(); }
  Id name(std::string_view text) { return tables_.text(bounded_name(profile_, text)); }

  /// A mark is negative.
  Json steps(const Path& path) const {
    Json list = Json::array();
    for (const Id step : all_steps(profile_, path))
      list.push_back(is_mark(step) ? -1 - std::int64_t{kMissingFrames - step} : std::int64_t{step});
    return list;
  }

  /// --focus also sees an interpreter's own frames, and those that --hide removes.
  std::set<Id> unseen(Id sample, const Path& path) const {
    const Recording& recording = profile_.recording;
    std::set<Id> frames;
    for (std::optional<Id> at = sample; at; at = profile_.activity(*at).works_for) {
      for (const Id frame : recording.stacks[recording.samples[*at].stack].frames) {
        // A join also leaves out frames, which no search may see.
        if (recording.frames[frame].role == FrameRole::interpreter || (!path.joined_at && !path.is_forked))
          frames.insert(frame);
      }
    }
    for (const Id frame : path.frames) frames.erase(frame);
    return frames;
  }

  Json runs(const Path& path) const {
    Json list = Json::array();
    for (const FrameRun& run : fold_path(profile_, path, {})) {
      if (run.kind == FrameRun::Kind::shown) continue;
      list.push_back({run.first, run.count,
                      run.kind == FrameRun::Kind::library ? "library frame" : "more recursive frame"});
    }
    return list;
  }

  /// A library's place gets a row only inside all of the user's, and a helper hardly ever beside any.
  Json calls(const Path& path, const CountedStack& counted) {
    const bool has_own = library_depth(profile_, path) < path.sites.size();
    Json list = Json::array();
    bool is_inside = true;
    for (const Id place : counted.places) {
      const PlaceClass kind = places_.classes()[place];
      is_inside = is_inside && kind != PlaceClass::own;
      Json& written = list.emplace_back();
      if (kind != PlaceClass::own && (kind == PlaceClass::library ? !is_inside : has_own)) continue;
      const NamedCall call = call_on(profile_, places_, path, place).value_or(NamedCall());
      written = {name(call.name), name(call.inner)};
    }
    return list;
  }

  Json tags(const Path& path) {
    Json list = Json::array();
    const auto add = [&](const char* section, std::string_view label, std::string_view call,
                         std::optional<Id> payer = {}) {
      list.push_back({{"section", section},
                      {"site", tables_.label(std::string(label))},
                      {"call", name(call)},
                      {"payer", or_null(payer)}});
    };
    if (const auto block = places_.stan().block_of(path)) add("blocks", block->first, block->second);
    if (const auto step = places_.stan().reverse_step(path)) add("operators", *step, "");
    for (std::size_t kind = 0; kind < costs_.size(); ++kind) {
      if (const auto payment = costs_[kind].payment_on(path))
        add("kinds", known_costs()[kind].label, profile_.names[payment->function].plain, payment->payer);
    }
    if (path.wait != OpenMpWait::none) add("kinds", to_string(path.wait), "");
    return list;
  }

  const Profile& profile_;
  const Places& places_;
  PageTables& tables_;
  std::vector<CostFunctions> costs_;
};

}  // namespace

Json page_places(const Profile& lines, const Places& places, const PageTables& tables) {
  Json list = Json::array();
  for (Id id = 0; id < lines.sites.size(); ++id)
    list.push_back({tables.place(places, id), places.classes()[id]});
  return list;
}

Json page_paths(const Profile& lines, const Places& places, PageTables& tables) {
  PathWriter writer(lines, places, tables);
  std::vector<Json> paths(lines.paths.size());
  for (const Id sample : tables.samples()) {
    if (Json& path = paths[lines.path_of_sample[sample]]; path.is_null()) path = writer.write(sample);
  }
  return paths;
}

}  // namespace stackshot
