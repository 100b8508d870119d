// Writes the format of Valgrind's manual, "Callgrind Format Specification".

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/support/interner.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {
namespace {

constexpr const char* kUnknown = "???";

/// A function, as readers tell one from another.
struct Routine {
  std::string object = kUnknown;
  std::string file = kUnknown;
  std::string name;

  bool operator<(const Routine& other) const {
    return std::tie(object, file, name) < std::tie(other.object, other.file, other.name);
  }
};

struct Cost {
  long long microseconds = 0;  // Of threads' time.
  std::size_t samples = 0;
  long long elapsed = 0;  // Microseconds of the wall clock.

  void add(const Cost& other) {
    microseconds += other.microseconds;
    samples += other.samples;
    elapsed += other.elapsed;
  }
};

struct Call {
  std::size_t count = 0;
  Cost cost;
};

struct Body {
  std::map<std::uint32_t, Cost> own;                   // By line.
  std::map<std::pair<std::uint32_t, Id>, Call> calls;  // By line and callee.
};

/// The routines, and what each spends and calls.
class Program {
 public:
  explicit Program(const Profile& profile) : profile_(profile) { routine({.name = "[all]"}); }

  /// Readers add up the calls into a function, so only a sample's first call into each carries its cost. As
  /// in Valgrind's own files, the inner levels of a recursion are NAME'2.
  void add(const Path& path, const Cost& cost) {
    Id caller = 0;
    std::uint32_t line = 0;
    std::set<Id> entered;
    for (const Id step : sites_of_steps(profile_, all_steps(profile_, path))) {
      const Id callee = routine_of(step, entered.contains(as_read_[routine_of(step, false)]));
      Call& call = bodies[caller].calls[{line, callee}];
      call.count += cost.samples;
      if (entered.insert(as_read_[callee]).second) call.cost.add(cost);
      caller = callee;
      line = is_mark(step) ? 0 : profile_.sites[step].line;
    }
    bodies[caller].own[line].add(cost);
  }

  std::vector<Routine> routines;
  std::map<Id, Body> bodies;

 private:
  Id routine(const Routine& wanted) {
    return known_.intern(routines, wanted, [&] {
      const auto next = static_cast<Id>(first_with_name_.size());
      as_read_.push_back(first_with_name_.try_emplace({wanted.file, wanted.name}, next).first->second);
      return wanted;
    });
  }

  Id routine_of(Id step, bool is_inner_level) {
    const auto [entry, is_new] = routine_of_step_.try_emplace({step, is_inner_level});
    if (!is_new) return entry->second;
    Routine found{.name = site_label(profile_, step)};
    if (!is_mark(step)) {
      const Site& site = profile_.sites[step];
      found = {
          bounded_name(profile_, is_script(site.language) ? profile_.module_of(site)
                                                          : profile_.recording.modules[site.module].path),
          site.file ? bounded_name(profile_, profile_.recording.files[*site.file].path) : kUnknown,
          bounded_name(profile_, profile_.name_of(site))};
    }
    if (is_inner_level) found.name += "'2";
    return entry->second = routine(found);
  }

  const Profile& profile_;
  Interner<Routine> known_;
  std::map<std::pair<Id, bool>, Id> routine_of_step_;
  std::map<std::pair<std::string, std::string>, Id> first_with_name_;
  std::vector<Id> as_read_;  // By routine. callgrind_annotate takes those of one file and name for one.
};

/// "(N) NAME" at first and "(N)" after that. This also keeps a name such as "(anonymous)" whole.
class Names {
 public:
  std::string operator()(const std::string& name) {
    const auto [entry, is_new] = numbers_.emplace(name, numbers_.size() + 1);
    return is_new ? fmt::format("({}) {}", entry->second, name) : fmt::format("({})", entry->second);
  }

 private:
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace

std::string callgrind_text(const Profile& profile) {
  Program program(profile);
  Cost total;
  const auto add = [&](const Trace& trace, const Cost& cost) {
    program.add(profile.path_of(trace), cost);
    total.add(cost);
  };
  for (const Trace& trace : profile.traces)
    add(trace, {std::llround(trace.weight * 1e6), trace.samples.size()});
  const std::optional<Profile> wall = parallel_wall_clock(profile);
  for (const Trace& trace : wall ? wall->traces : std::vector<Trace>())
    add(trace, {.elapsed = std::llround(trace.weight * 1e6)});
  const auto events = [&](const Cost& cost) {
    return fmt::format("{} {}{}", cost.microseconds, cost.samples,
                       wall ? fmt::format(" {}", cost.elapsed) : "");
  };

  std::string text = fmt::format(
      "# callgrind format\nversion: 1\ncreator: stackshot\ncmd: {}\ndesc: Recording: {}\npositions: line\n"
      "event: Wall_us : Wall-clock time in microseconds\nevents: Wall_us Samples{}\nsummary: {}\n",
      profile_title(profile), profile_caption(profile), wall ? " Elapsed_us" : "", events(total));
  Names objects, files, functions;
  for (const auto& [id, body] : program.bodies) {
    const Routine& routine = program.routines[id];
    text += fmt::format("\nob={}\nfl={}\nfn={}\n", objects(routine.object), files(routine.file),
                        functions(routine.name));
    for (const auto& [line, cost] : body.own) text += fmt::format("{} {}\n", line, events(cost));
    for (const auto& [key, call] : body.calls) {
      const std::uint32_t line = key.first;
      const Routine& callee = program.routines[key.second];
      if (callee.object != routine.object) text += fmt::format("cob={}\n", objects(callee.object));
      if (callee.file != routine.file) text += fmt::format("cfi={}\n", files(callee.file));
      // Readers take a cost after no calls for the caller's own.
      text += fmt::format("cfn={}\ncalls={} 0\n{} {}\n", functions(callee.name),
                          std::max<std::size_t>(call.count, 1), line, events(call.cost));
    }
  }
  return text;
}

}  // namespace stackshot
