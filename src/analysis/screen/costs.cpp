// The sentences that name the line to change. They come from the rule for the rows with a higher bar, so that
// a cost that is spread over many lines is told of at the call that leads to them all.

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/analysis/diagnosis/repeats.hpp"
#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// A place that the rule chose, with what its sentence needs.
struct Cost {
  Id place = 0;
  std::vector<Id> traces;
  Share share;
};

/// A row inside a cost, and the part of the cost that it has.
struct InnerRow {
  const ChosenRow* row = nullptr;
  double weight = 0;
};

std::string factor_text(double share) {
  return fmt::format("{:.{}f}x", 1 / (1 - share), share < 1 - kNearlyAll ? 2 : share < kNearlyAll ? 1 : 0);
}

class Costs {
 public:
  Costs(const Profile& profile, const Places& places, const ChosenRows& table, const Speedups& speedups)
      : profile_(profile), places_(places), table_(table), speedups_(speedups) {}

  /// Those of a large part of the time, or else the largest that there is.
  std::vector<Finding> findings() const {
    std::vector<Finding> found = findings_at(kNotablePart);
    Screen stan;
    places_.stan().add_rows(stan);
    for (const ScreenRow& row : stan.blocks)
      add_labelled(found, row, "this part of the Stan run: " + row.label, found.empty());
    for (const ScreenRow& row : stan.operators) {
      if (stan.blocks.empty()) add_labelled(found, row, "the reverse pass of " + row.label, false);
    }
    for (double part = kNotablePart / 2; found.empty() && part > kLeastRow / 2; part /= 2) {
      found = findings_at(std::max(part, kLeastRow));
      found.resize(std::min<std::size_t>(found.size(), 1));
    }
    for (const ScreenRow& row : cost_kinds(profile_)) {
      if (row.site_count > 0)
        add_labelled(found, row, fmt::format("{}, spread over {} sites", row.label, row.site_count), false);
    }
    return found;
  }

 private:
  /// For a cost that is on no one line.
  void add_labelled(std::vector<Finding>& found, const ScreenRow& row, const std::string& what,
                    bool always) const {
    if (!always && part_of_matched(profile_, row.share) < kNotablePart) return;
    Finding finding{.text = fmt::format("{}% of the time is in {}{}.", points(row.share.value), what,
                                        main_call(row.calls, row.share)),
                    .gain = row.share.value,
                    .share = row.share,
                    .samples = profile_.samples_of(row.traces)};
    finding.text += speedup_sentence(finding);
    found.push_back(std::move(finding));
  }

  std::vector<Finding> findings_at(double least_part) const {
    const ChosenRows rows = choose_rows(places_.stacks(), places_.classes(), least_part);
    std::vector<Finding> found;
    std::vector<bool> is_told(profile_.traces.size());
    for (const ChosenRow* row : in_order(rows)) {
      if (least_part > kLeastRow && part_of_matched(profile_, profile_.share_of(row->stacks)) < least_part)
        continue;
      const Cost cost = cost_of(row->place);
      double told = 0;
      for (const Id trace : cost.traces) told += is_told[trace] ? profile_.traces[trace].weight : 0;
      if (2 * told * (1 + 1e-9) >= cost.share.seconds) continue;
      if (std::optional<Finding> finding = finding_for(cost, rows)) {
        // Its sentence goes on to the largest cost inside it, which needs none of its own then.
        if (const ChosenRow* inner = largest_inside(cost, rows).row;
            inner != nullptr && is_own(inner->place) == is_own(cost.place))
          std::erase_if(found, [&](const Finding& other) { return other.site == inner->place; });
        found.push_back(std::move(*finding));
        for (const Id trace : cost.traces) is_told[trace] = true;
      }
    }
    std::ranges::stable_sort(found, std::greater(), &Finding::gain);
    return found;
  }

  Cost cost_of(Id place) const {
    Cost cost{place, std::move(places_.traces_on({place}).front())};
    cost.share = profile_.share_of(cost.traces);
    return cost;
  }

  bool is_own(Id place) const { return places_.classes()[place] == PlaceClass::own; }

  /// The user's first, and of each kind the weightiest.
  std::vector<const ChosenRow*> in_order(const ChosenRows& rows) const {
    std::vector<const ChosenRow*> all;
    for (const std::vector<ChosenRow>* section : {&rows.own, &rows.libraries, &rows.callers}) {
      for (const ChosenRow& row : *section) all.push_back(&row);
    }
    std::ranges::stable_sort(
        all, {}, [&](const ChosenRow* row) { return std::pair(!is_own(row->place), -row->weight); });
    return all;
  }

  /// The row that has the most of the cost's time, among those that it leads to.
  InnerRow largest_inside(const Cost& cost, const ChosenRows& rows) const {
    InnerRow largest;
    for (const ChosenRow* row : in_order(rows)) {
      double weight = 0;
      for (const Id trace : row->stacks) {
        const std::vector<Id>& stack = places_.stacks()[trace].places;
        if (std::find(std::ranges::find(stack, row->place) + 1, stack.end(), cost.place) != stack.end())
          weight += places_.stacks()[trace].weight;
      }
      if (weight > largest.weight * (1 + 1e-9)) largest = {row, weight};
    }
    return largest;
  }

  /// A line that is on every stack says nothing, unless the time is its own, or it makes a call again and
  /// again that has no large part of its kind inside.
  bool is_telling(const Cost& cost, const InnerRow& large, const InnerRow& any, bool repeats) const {
    if (!table_.is_everywhere[cost.place]) return true;
    const std::vector<const ChosenRow*> rows = in_order(table_);
    const auto row = std::ranges::find(rows, cost.place, &ChosenRow::place);
    if ((row == rows.end() ? 0 : (*row)->weight) >= any.weight) return true;
    return repeats && (large.row == nullptr || is_own(large.row->place) != is_own(cost.place));
  }

  /// "heat.f90:11 (conductivity)" for the user's, and "dgemm_ (libblas.so.3)" for a library's.
  std::string phrase(Id place, const std::vector<Id>& traces) const {
    const Site& site = profile_.sites[place];
    std::string name = short_text(places_.name_of(place, traces));
    if (!is_named(profile_, site) && !places_.is_line(place)) return name;
    const std::string where =
        short_text(places_.is_line(place) ? profile_.place_of(site) : profile_.module_of(site));
    if (site.language == Language::python && site.file) {
      // The file's name already tells the module.
      const std::string_view file = base_name(profile_.recording.files[*site.file].path);
      const std::string module = fmt::format(".{}.", file.substr(0, file.rfind('.')));
      if (const std::size_t at = ("." + name).find(module); at != std::string::npos)
        name.erase(0, at + module.size() - 1);
    }
    if (!site.mine)
      return fmt::format("{} ({})", name, short_text(r_package_of(profile_.place_of(site)).value_or(where)));
    if (!site.file) return name;
    return name.starts_with('<') ? where : fmt::format("{} ({})", where, name);
  }

  /// A line that leads to nearly all of the cost, where that parts from the rest of `whole`.
  std::optional<Cost> branch_to(const Cost& cost, const Share& whole) const {
    const std::vector<Id> callers = usual_callers(places_, cost.place, cost.traces);
    std::vector<std::vector<Id>> traces = places_.traces_on(callers);
    for (std::size_t index = 0; index < callers.size(); ++index) {
      const Share share = profile_.share_of(traces[index]);
      if (places_.is_line(callers[index]) && is_own(callers[index]) == is_own(cost.place) &&
          share.seconds * (1 + 1e-9) < kNearlyAll * whole.seconds)
        return Cost{callers[index], std::move(traces[index]), share};
    }
    return std::nullopt;
  }

  std::string caller_sentence(const Cost& cost, const Cost& caller, std::string_view how) const {
    const bool is_larger =
        kNearlyAll * caller.share.seconds > cost.share.seconds && !table_.is_everywhere[caller.place];
    return fmt::format(" {} {}{}.", phrase(caller.place, cost.traces), how,
                       is_larger ? fmt::format(", and takes {}% in all", points(caller.share.value)) : "");
  }

  /// Why the cost is paid: by proof, or else by the likeliest line.
  std::string origin_sentence(const Cost& cost, const Repeats& repeats) const {
    // A model's author knows that the sampler runs it again, and cannot change that.
    const bool is_model = profile_.is_stan_line(profile_.sites[cost.place]);
    if (const std::optional<Id> site = repeated_above(cost, repeats);
        site && (!is_model || profile_.sites[*site].mine))
      return caller_sentence(cost, cost_of(places_.of_site(*site)), "calls it again and again");
    if (!repeats.calls.empty()) return " It runs again and again.";
    if (repeats.is_one_call) return " It is one long call.";
    const std::optional<Cost> branch = branch_to(cost, profile_.focus);
    return branch ? caller_sentence(cost, *branch, "leads to it") : "";
  }

  /// The same for a large line of a library's, between it and the user's line.
  std::string inner_origin_sentence(const Cost& outer, const Cost& cost, bool outer_repeats) const {
    if (!outer_repeats) {
      for (const RepeatedCall& call : repeats_at(cost).calls) {
        const Id place = places_.of_site(call.site);
        if (place != cost.place && !is_own(place) && places_.is_line(place))
          return caller_sentence(cost, cost_of(place), "calls that again and again");
      }
    }
    const std::optional<Cost> branch = branch_to(cost, outer.share);
    return branch ? caller_sentence(cost, *branch, "leads to that") : "";
  }

  /// ", called from prices.c:25 (convert)", unless the finding has that caller elsewhere. The fix for a small
  /// function is often in its caller.
  std::string caller_phrase(Id place, const std::vector<Id>& traces, const std::string& elsewhere) const {
    const std::vector<Id> callers = usual_callers(places_, place, traces);
    // The program's outermost line is no news.
    if (callers.empty() || is_own(callers.back()) != is_own(place) ||
        (callers.size() == 1 && table_.is_everywhere[callers[0]]))
      return {};
    const std::string caller = phrase(callers.back(), traces);
    const bool is_told =
        elsewhere.find(places_.is_line(callers.back()) ? caller : places_.name_of(callers.back(), traces)) !=
        std::string::npos;
    return is_told ? "" : ", called from " + caller;
  }

  /// A template has no row inside it, so this names the compiled function with most of its time. Of a call
  /// that repeats, the loop is the better thing to read.
  std::string template_sentence(const Cost& cost) const {
    Tally<std::string> functions;
    for (const Id trace : cost.traces) {
      const Path& path = profile_.path_of(profile_.traces[trace]);
      for (std::size_t index = 0; places_.of_site(path.sites[index]) != cost.place; ++index) {
        const Frame& frame = profile_.recording.frames[path.frames[index]];
        if (frame.inlined || !is_template_library(profile_.names[frame.function].plain)) continue;
        functions.add(profile_.names[frame.function].plain, trace);
        break;
      }
    }
    const auto ranked = functions.ranked(profile_);
    if (ranked.empty() || 2 * ranked[0].share.seconds < cost.share.seconds ||
        main_call(cost.place, cost.traces).ends_with(ranked[0].key))
      return {};
    return fmt::format(" Inside it, {} takes {}%.", short_text(ranked[0].key), points(ranked[0].share.value));
  }

  /// ", under dgesv_ at solve.f90:12" for a library's cost, or nothing.
  std::string entry_phrase(const Cost& cost) const {
    const std::vector<Id> callers = usual_callers(places_, cost.place, cost.traces);
    if (is_own(cost.place) || callers.empty() || !is_own(callers[0])) return {};
    // A line of the library's says enough of where it is.
    const bool has_entry = callers.size() > 1 && !places_.is_line(callers[1]) &&
                           profile_.sites[callers[1]].function != profile_.sites[cost.place].function;
    return fmt::format(", under {}{}",
                       has_entry ? short_text(places_.name_of(callers[1], cost.traces)) + " at " : "",
                       phrase(callers[0], cost.traces));
  }

  std::string speedup_sentence(const Finding& finding) const {
    const Share& share = *finding.share;
    if (share.value >= 1 || !speedups_.holds_for(finding.samples)) return {};
    const std::string least = factor_text(share.low);
    // Near all of the time, a single sample makes any factor.
    const std::string most = share.high > 1 - kLeastRow ? "" : factor_text(share.high);
    const bool has_other_shares = std::ranges::count(finding.text, '%') > 1;
    return fmt::format(" Without {} the run would be {} as fast.",
                       has_other_shares ? fmt::format("the {}%", points(share.value)) : "it",
                       most.empty()    ? "at least " + least
                       : least == most ? least
                                       : least + " to " + most);
  }

  /// ", mostly in exp", or nothing.
  static std::string main_call(const std::vector<LibraryCall>& calls, const Share& whole) {
    const bool is_most = !calls.empty() && 2 * calls[0].first.share.seconds > whole.seconds;
    if (!is_most || calls[0].first.name.find("+0x") != std::string::npos) return {};
    return (calls[0].first.name.starts_with("waiting ") ? ", mostly " : ", mostly in ") +
           short_text(calls[0].first.name);
  }

  std::string main_call(Id place, const std::vector<Id>& traces) const {
    return main_call(library_calls(profile_, places_, place, traces), profile_.share_of(traces));
  }

  std::string inside_sentence(const Cost& cost, const InnerRow& inner, bool follows_caller) const {
    if (inner.weight < (1 - kNearlyAll) * cost.share.seconds) return {};
    const auto& [place, stacks, weight] = *inner.row;
    std::vector<Id> traces;
    std::ranges::set_intersection(stacks, cost.traces, std::back_inserter(traces));
    const std::string name = " " + places_.name_of(place, traces);
    std::string call = main_call(place, traces);
    // A wrapper may have the name of what it wraps.
    if (call.ends_with(name)) call.clear();
    if (!places_.is_line(place) && call.empty() && main_call(cost.place, cost.traces).ends_with(name))
      return {};
    const Site& site = profile_.sites[cost.place];
    const std::string outer =
        places_.is_line(cost.place) ? profile_.place_of(site) : std::string(profile_.name_of(site));
    return fmt::format(" Inside {}, {} takes {}%{}.", follows_caller ? short_text(outer) : "it",
                       phrase(place, traces), points(profile_.share_of(0, inner.weight).value), call);
  }

  /// A place may be several sites, such as all the calls in a function with no lines. The commonest stands
  /// for it.
  Repeats repeats_at(const Cost& cost) const {
    Tally<Id> sites;
    for (const Id trace : cost.traces) {
      const std::vector<Id>& stack = profile_.path_of(profile_.traces[trace]).sites;
      const auto is_here = [&](Id site) { return places_.of_site(site) == cost.place; };
      sites.add(*std::find_if(stack.rbegin(), stack.rend(), is_here), trace);
    }
    return repeats_of(profile_, profile_.samples_of(cost.traces), sites.ranked(profile_).front().key);
  }

  std::optional<Id> repeated_above(const Cost& cost, const Repeats& repeats) const {
    if (repeats.calls.empty()) return std::nullopt;
    // What lies between two frames of the cost's own line is called by it, as when R works out an argument
    // late.
    const auto is_above = [&](Id site) {
      double weight = 0;
      for (const Id trace : cost.traces) {
        const std::vector<Id>& stack = profile_.path_of(profile_.traces[trace]).sites;
        const auto line = std::find_if(stack.rbegin(), stack.rend(),
                                       [&](Id id) { return places_.of_site(id) == cost.place; });
        if (std::find(stack.rbegin(), line, site) != line) weight += profile_.traces[trace].weight;
      }
      return 2 * weight > cost.share.seconds;
    };
    for (const Id site : {*repeats.repeated_at, repeats.calls.front().site}) {
      if (is_above(site)) return site;
    }
    return std::nullopt;
  }

  std::optional<Finding> finding_for(const Cost& cost, const ChosenRows& peers) const {
    const InnerRow large = largest_inside(cost, peers);
    const InnerRow any = largest_inside(cost, table_);
    if (!is_telling(cost, large, any, true)) return std::nullopt;  // Looking for repeats reads every sample.
    Finding finding{.gain = cost.share.value,
                    .share = cost.share,
                    .site = cost.place,
                    .samples = profile_.samples_of(cost.traces)};
    const Repeats repeats = repeats_at(cost);
    finding.repeated_at = repeated_above(cost, repeats);

    if (!is_telling(cost, large, any, !repeats.calls.empty())) return std::nullopt;

    const std::string origin = origin_sentence(cost, repeats);
    std::string inside = inside_sentence(cost, large.row != nullptr ? large : any,
                                         !origin.empty() && !origin.starts_with(" It "));
    if (inside.empty() && repeats.calls.empty()) inside = template_sentence(cost);
    if (!inside.empty() && large.row != nullptr && is_own(cost.place) && !is_own(large.row->place) &&
        places_.is_line(large.row->place)) {
      const Cost inner = cost_of(large.row->place);
      const std::string inner_origin = inner_origin_sentence(cost, inner, !repeats.calls.empty());
      inside.insert(inside.size() - 1, caller_phrase(inner.place, inner.traces,
                                                     inner_origin + main_call(cost.place, cost.traces)));
      inside += inner_origin;
    }
    const std::string entry = entry_phrase(cost);
    std::string& text = finding.text;
    text = fmt::format("{}% of the time is in {}{}{}{}.{}{}", points(cost.share.value),
                       phrase(cost.place, cost.traces),
                       large.row != nullptr ? "" : caller_phrase(cost.place, cost.traces, origin + entry),
                       main_call(cost.place, cost.traces), entry, origin, inside);
    text += speedup_sentence(finding);
    return finding;
  }

  const Profile& profile_;
  const Places& places_;
  const ChosenRows& table_;
  const Speedups& speedups_;
};

}  // namespace

std::vector<Finding> cost_findings(const Profile& profile, const Places& places, const ChosenRows& table,
                                   const Speedups& speedups) {
  return Costs(profile, places, table, speedups).findings();
}

}  // namespace stackshot
