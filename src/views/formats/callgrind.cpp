#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/support/text.hpp"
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
  long long microseconds = 0;
  std::size_t samples = 0;

  void add(const Trace& trace) {
    microseconds += std::llround(trace.weight * 1e6);
    samples += trace.samples.size();
  }
};

struct Call {
  std::size_t count = 0;
  Cost cost;
};

struct Body {
  std::map<std::uint32_t, Cost> own;                        // By line.
  std::map<std::pair<std::uint32_t, Routine>, Call> calls;  // By line and callee.
};

Routine routine_of(const Profile& profile, Id step) {
  if (step == kMissingFrames) return {.name = site_label(profile, step)};
  const Site& site = profile.sites[step];
  return {printable(profile.recording.modules[site.module].path),
          site.file ? printable(profile.recording.files[*site.file].path) : kUnknown,
          printable(profile.name_of(site))};
}

/// Readers add up the calls into a function, so only a sample's first call into each carries its cost. As
/// in Valgrind's own files, the inner levels of a recursion are NAME'2.
void add_trace(std::map<Routine, Body>& bodies, const Profile& profile, const Trace& trace) {
  Routine caller{.name = "[all]"};
  std::uint32_t line = 0;
  std::set<std::pair<std::string, std::string>> entered;
  for (const Id step : steps_of(profile, profile.path_of(trace))) {
    Routine callee = routine_of(profile, step);
    if (entered.contains({callee.file, callee.name})) callee.name += "'2";
    Call& call = bodies[caller].calls[{line, callee}];
    call.count += trace.samples.size();
    if (entered.emplace(callee.file, callee.name).second) call.cost.add(trace);
    caller = callee;
    line = step == kMissingFrames ? 0 : profile.sites[step].line;
  }
  bodies[caller].own[line].add(trace);
}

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
  std::map<Routine, Body> bodies;
  Cost total;
  for (const Trace& trace : profile.traces) {
    add_trace(bodies, profile, trace);
    total.add(trace);
  }

  std::string text = fmt::format(
      "# callgrind format\nversion: 1\ncreator: stackshot\ncmd: {}\ndesc: Recording: {}\npositions: line\n"
      "event: Wall_us : Wall-clock time in microseconds\nevents: Wall_us Samples\nsummary: {} {}\n",
      profile_title(profile), profile_caption(profile), total.microseconds, total.samples);
  Names objects, files, functions;
  for (const auto& [routine, body] : bodies) {
    text += fmt::format("\nob={}\nfl={}\nfn={}\n", objects(routine.object), files(routine.file),
                        functions(routine.name));
    for (const auto& [line, cost] : body.own)
      text += fmt::format("{} {} {}\n", line, cost.microseconds, cost.samples);
    for (const auto& [key, call] : body.calls) {
      const auto& [line, callee] = key;
      if (callee.object != routine.object) text += fmt::format("cob={}\n", objects(callee.object));
      if (callee.file != routine.file) text += fmt::format("cfi={}\n", files(callee.file));
      text += fmt::format("cfn={}\ncalls={} 0\n{} {} {}\n", functions(callee.name), call.count, line,
                          call.cost.microseconds, call.cost.samples);
    }
  }
  return text;
}

}  // namespace stackshot
