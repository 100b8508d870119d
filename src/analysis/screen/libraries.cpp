// Rows for the time inside libraries. They are whole functions, since nobody will edit their lines.
//
// Going from the leaves outwards, a function gets a row where it has enough time that no row inside it
// explains, or where two such rows branch off. The bar rises until the rows are few.

#include <algorithm>
#include <set>

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostRows = 9;
constexpr std::size_t kFewRows = 2;
constexpr double kLeastPart = 0.03;
constexpr double kNearlySame = 0.85;

struct Node {
  Id site = 0;  // One of the function's.
  std::vector<Id> traces;
  Share share;
  /// Where it may get a row: the trace, and its distance from the leaf there.
  std::vector<std::pair<Id, std::size_t>> places;
  double height = 0;
  double placed_weight = 0;
  double first_call_weight = 0;  // The time for which an own row names it already.
};

class Libraries {
 public:
  Libraries(const Profile& profile, const Screen& screen, const std::vector<Id>& explained,
            bool shows_unnamed)
      : profile_(profile), shows_unnamed_(shows_unnamed) {
    for (const ScreenRow& row : screen.own) own_rows_.insert(row.sites.begin(), row.sites.end());
    Interner<std::pair<std::string_view, std::string_view>> known;
    for (Id id = 0; id < profile.sites.size(); ++id) {
      const Site& site = profile.sites[id];
      node_of_site_.push_back(
          known.intern(nodes_, {profile.name_of(site), profile.module_of(site)}, [&] { return Node{id}; }));
      is_runtime_.push_back(is_runtime_module(profile.recording.modules[site.module]));
      is_startup_.push_back(is_startup(profile, site));
      is_template_.push_back(is_template_library(profile.names[*site.function].plain));
    }
    nodes_of_trace_.resize(profile.traces.size());
    for (Id trace = 0; trace < profile.traces.size(); ++trace) {
      for (const Id site : profile.path_of(profile.traces[trace]).sites) {
        std::vector<Id>& traces = nodes_[node_of_site_[site]].traces;
        if (traces.empty() || traces.back() != trace) traces.push_back(trace);
      }
      if (!std::ranges::binary_search(explained, trace)) place(trace);
    }
    for (Id id = 0; id < nodes_.size(); ++id) {
      Node& node = nodes_[id];
      if (node.places.empty()) continue;
      node.share = profile.share_of(node.traces);
      for (const auto& place : node.places) node.height += double(place.second) / double(node.places.size());
      leaves_first_.push_back(id);
    }
    std::ranges::stable_sort(leaves_first_, {}, [&](Id id) { return nodes_[id].height; });
  }

  std::vector<ScreenRow> rows() const {
    for (double bar = kLeastPart * profile_.focus.seconds;; bar *= 1.2) {
      std::vector<ScreenRow> result = rows_for(pick(bar));
      if (result.size() <= kMostRows) return result;
    }
  }

 private:
  bool is_unnamed(Id site) const {
    return profile_.recording.functions[*profile_.sites[site].function].name.empty();
  }

  /// The sites of a trace's library part that can mean something to the library's user, outermost first.
  std::vector<Id> telling_sites(const Path& path, std::size_t depth) const {
    std::size_t leaf = mpi_entry(profile_, path).value_or(0);
    const auto is_runtime_call = [&](Id site) {
      return is_runtime_[site] && (is_unnamed(site) || !is_startup_[site]);
    };
    while (leaf + 1 < depth && is_runtime_[path.sites[leaf]] && is_runtime_call(path.sites[leaf + 1])) ++leaf;
    std::vector<Id> sites;
    for (std::size_t index = depth; index-- > leaf;) {
      const Id id = path.sites[index];
      const Site& site = profile_.sites[id];

      if (index != leaf && is_startup_[id]) continue;
      if (!sites.empty()) {
        const bool is_inside_library = !shows_unnamed_ && is_unnamed(id) &&
                                       !profile_.recording.modules[site.module].is_program &&
                                       profile_.sites[sites.back()].module == site.module;
        if (is_inside_library || (is_template_[id] && is_template_[sites.back()])) continue;
      }
      sites.push_back(id);
    }
    return sites;
  }

  void place(Id trace) {
    const Path& path = profile_.path_of(profile_.traces[trace]);
    const std::size_t depth = library_depth(profile_, path);
    if (depth == 0 || path.wait != OpenMpWait::none) return;
    const double weight = profile_.traces[trace].weight;
    if (depth < path.sites.size() && own_rows_.contains(path.sites[depth])) {
      if (is_template_[path.sites[depth - 1]]) return;
      nodes_[node_of_site_[path.sites[depth - 1]]].first_call_weight += weight;
    }
    const std::vector<Id> sites = telling_sites(path, depth);
    for (std::size_t index = 0; index < sites.size(); ++index) {
      const Id id = node_of_site_[sites[index]];
      Node& node = nodes_[id];
      if (node.places.empty() || node.places.back().first != trace) {
        node.places.emplace_back(trace, sites.size() - 1 - index);
        node.placed_weight += weight;
        nodes_of_trace_[trace].push_back(id);
      }
    }
  }

  bool is_common(const Node& node) const { return part_of_matched(profile_, node.share) >= kNearlyAll; }

  std::vector<Id> pick(double bar) const {
    struct Cover {
      Id node;
      std::size_t height;
    };
    std::vector<std::optional<Cover>> covers(profile_.traces.size());  // Each trace's outermost row so far.
    std::vector<Id> picked;
    for (const Id id : leaves_first_) {
      const Node& node = nodes_[id];
      std::vector<Id> unexplained;
      std::map<Id, double> branches;
      for (const auto& [trace, height] : node.places) {
        if (!covers[trace]) {
          unexplained.push_back(trace);
        } else if (covers[trace]->height < height) {
          branches[covers[trace]->node] += profile_.traces[trace].weight;
        }
      }
      // A function that mostly leads to the user's code is told of there.
      if (node.placed_weight < node.share.seconds / 4) continue;
      const Share rest = profile_.share_of(unexplained);
      const bool has_own_time = rest.seconds >= bar && is_seen_enough(profile_, rest);
      const bool forks =
          node.placed_weight >= node.share.seconds / 2 &&
          std::ranges::count_if(branches, [&](const auto& branch) { return branch.second >= bar; }) > 1;
      // What is on every stack is the trunk, unless the time is its own.
      if (is_common(node) ? !has_own_time || part_of_matched(profile_, rest) < 0.5 : !has_own_time && !forks)
        continue;
      picked.push_back(id);
      for (const auto& [trace, height] : node.places) {
        if (!covers[trace] || covers[trace]->height < height) covers[trace] = {id, height};
      }
    }
    return picked;
  }

  /// The row of a node and of the named callers that are on nearly the same samples.
  ScreenRow row_for(Id tail, std::set<Id>& shown) const {
    const Node& node = nodes_[tail];
    std::map<Id, double> shared;
    for (const auto& place : node.places) {
      for (const Id caller : nodes_of_trace_[place.first]) {
        if (caller == tail) break;
        shared[caller] += profile_.traces[place.first].weight;
      }
    }
    const auto is_alike = [&](Id id) {
      return shared[id] >= kNearlySame * std::max(node.share.seconds, nodes_[id].share.seconds) &&
             !is_common(nodes_[id]);
    };
    const auto typical = std::ranges::max_element(node.places, {}, [&](const auto& place) {
      return std::ranges::count_if(nodes_of_trace_[place.first], is_alike);
    });
    ScreenRow row{.share = node.share, .traces = node.traces};
    for (const Id id : nodes_of_trace_[typical->first]) {
      if (id == tail) break;
      if (is_alike(id)) shown.insert(id);
      if (is_alike(id) && !is_unnamed(nodes_[id].site)) {
        row.sites.push_back(nodes_[id].site);
      } else if (!row.sites.empty()) {
        row.sites.resize(1);
        row.has_gap = true;
      }
    }
    row.sites.push_back(node.site);
    return row;
  }

  std::vector<ScreenRow> rows_for(const std::vector<Id>& picked) const {
    std::vector<ScreenRow> result;
    std::set<Id> shown;
    for (const Id id : picked) {
      const Node& node = nodes_[id];
      if (shown.contains(id) || node.first_call_weight >= kNearlySame * node.placed_weight) continue;
      result.push_back(row_for(id, shown));
    }
    std::ranges::reverse(result);  // Of equal shares, the outer comes first.
    return result;
  }

  const Profile& profile_;
  bool shows_unnamed_;
  std::set<Id> own_rows_;
  std::vector<Node> nodes_;
  std::vector<Id> node_of_site_;
  std::vector<std::vector<Id>> nodes_of_trace_;              // Those placed on it, outermost first.
  std::vector<bool> is_runtime_, is_startup_, is_template_;  // By site.
  std::vector<Id> leaves_first_;
};

}  // namespace

std::vector<ScreenRow> library_rows(const Profile& profile, const Screen& screen,
                                    const std::vector<Id>& explained) {
  std::vector<ScreenRow> rows = Libraries(profile, screen, explained, false).rows();
  // Where one call into a stripped library is all that there is to show, its nameless functions are better
  // than nothing.
  const bool is_bare =
      screen.own.empty() && rows.size() <= kFewRows && std::ranges::any_of(rows, [&](const ScreenRow& row) {
        return part_of_matched(profile, row.share) >= 0.5;
      });
  return is_bare ? Libraries(profile, screen, explained, true).rows() : rows;
}

}  // namespace stackshot
