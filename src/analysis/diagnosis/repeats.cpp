#include "stackshot/analysis/diagnosis/repeats.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {
namespace {

/// Counts a stack's frames from the outermost, which two samples of one thread agree on.
using Depth = std::size_t;
constexpr Depth kNothingNew = std::numeric_limits<Depth>::max();

/// The recording counts neither inlined frames nor a reverse pass's lines, since later steps may add some.
bool has_own_activation(const Frame& frame) { return !frame.inlined && frame.role != FrameRole::reverse; }

class CallStack {
 public:
  CallStack(const Recording& recording, Id stack)
      : recording_(&recording), ids_(&recording.stacks[stack].frames) {}

  Depth size() const { return ids_->size(); }
  Id id_at(Depth depth) const { return (*ids_)[size() - 1 - depth]; }
  const Frame& at(Depth depth) const { return recording_->frames[id_at(depth)]; }

  /// The depth of the function itself, for the outermost of so many innermost activations.
  Depth outermost_of(std::uint32_t activations) const {
    for (Depth depth = size(); activations > 0 && depth-- > 0;) {
      if (has_own_activation(at(depth)) && --activations == 0) return depth;
    }
    return kNothingNew;
  }

  /// The innermost function that is inlined into the one at a depth, whose line makes the machine's call.
  Depth innermost_inlined(Depth depth) const {
    while (depth + 1 < size() && at(depth + 1).inlined) ++depth;
    return depth;
  }

  /// As a native stack's innermost frame is, and not at a call or a script's line.
  bool is_at_instruction(Depth depth) const {
    return !at(depth).is_call && !is_script(recording_->functions[at(depth).function].language);
  }

  /// One run of the function at a depth makes this call of the machine's at most once.
  bool is_outside_loops(Depth depth) const {
    const Frame& frame = at(depth);
    if (!frame.is_call || frame.role == FrameRole::reverse) return false;
    const auto& code = recording_->module_of(frame).code;
    const auto facts = code.find(frame.address);
    return facts != code.end() && facts->second.outside_loops > innermost_inlined(depth) - depth;
  }

 private:
  const Recording* recording_;
  const std::vector<Id>* ids_;
};

/// The outermost call that is new in a sample, given the thread's sample just before it.
Depth new_depth(const CallStack& now, std::uint32_t new_frames, const CallStack& before) {
  const Depth function = now.outermost_of(new_frames);
  if (function == kNothingNew) return kNothingNew;
  const Depth innermost = now.innermost_inlined(function);
  // Compilers interleave the instructions of neighbouring lines, but keep their calls in order.
  if (now.is_at_instruction(innermost)) return kNothingNew;
  for (Depth depth = function; depth < std::min(innermost, before.size()); ++depth) {
    const Frame &one = now.at(depth), &other = before.at(depth);
    if (!other.is_call || one.function != other.function) break;
    if (one.line != other.line) return depth;
  }
  return innermost;
}

/// Where a function is at the same call again and has no loop around it, the function was called again.
Depth past_loopless_callers(Depth depth, const CallStack& now, const CallStack& before) {
  while (depth > 0 && depth < std::min(now.size(), before.size()) &&
         now.id_at(depth) == before.id_at(depth) && now.is_outside_loops(depth))
    --depth;
  return depth;
}

/// The site and those above it on the path that most samples have, the outermost first.
std::vector<Id> chain_above(const Profile& profile, const std::vector<Id>& samples, Id site) {
  std::unordered_map<Id, std::size_t> hits;
  for (const Id sample : samples) ++hits[profile.path_of_sample[sample]];
  // Paths that differ only inside the site are one way to it.
  std::map<std::vector<Id>, std::size_t> ways;
  for (const auto& [path, count] : hits) {
    const std::vector<Id>& sites = profile.paths[path].sites;
    // A line can be on a path twice, as where R evaluates its argument late. What lies between is inside it.
    const auto outermost = std::find(sites.rbegin(), sites.rend(), site);
    if (outermost != sites.rend()) ways[{sites.rbegin(), outermost + 1}] += count;
  }
  if (ways.empty()) return {};
  const std::vector<Id>& way =
      std::ranges::max_element(ways, {}, [](const auto& one) { return one.second; })->first;
  std::vector<Id> chain;
  std::set<Id> seen;
  for (const Id one : way) {
    if (seen.insert(one).second) chain.push_back(one);
  }
  return chain;
}

/// One site of the chain, where a sample's own stack has it.
struct Link {
  std::size_t index = 0;  // In the chain.
  Depth depth = 0;
};

/// What one thread's samples show of the calls at one site.
struct CallCount {
  std::size_t samples = 0;
  std::size_t again = 0;    // New calls at a frame that had been seen before.
  std::size_t run = 0;      // Samples since the last of those.
  std::size_t longest = 0;  // The most that one call can hold.
  std::vector<Id> frames;

  void add(Id frame, bool is_new) {
    const bool is_known = std::ranges::find(frames, frame) != frames.end();
    if (!is_known) frames.push_back(frame);
    again += is_new && is_known ? 1 : 0;
    run = is_new ? 1 : run + 1;
    longest = std::max(longest, run);
    ++samples;
  }
};

class RepeatCounter {
 public:
  RepeatCounter(const Profile& profile, std::vector<Id> chain, Id site)
      : profile_(profile),
        recording_(profile.recording),
        chain_(std::move(chain)),
        site_(site),
        last_passages_(profile.paths.size()) {
    for (std::size_t index = 0; index < chain_.size(); ++index) index_of_site_[chain_[index]] = index;
  }

  /// The samples between those of the cost show new calls too.
  void count(const std::vector<Id>& samples) {
    for (const Id sample : samples) threads_.try_emplace(recording_.samples[sample].thread);
    auto next = samples.begin();
    for (Id id = samples.front(); id <= samples.back(); ++id) {
      const Sample& sample = recording_.samples[id];
      const auto known = threads_.find(sample.thread);
      if (known == threads_.end()) continue;
      ThreadCalls& thread = known->second;
      if (thread.last_stack && sample.new_frames > 0) {
        const CallStack now(recording_, sample.stack);
        thread.new_from = std::min(thread.new_from,
                                   outermost_new(now, sample.new_frames, {recording_, *thread.last_stack}));
      }
      thread.last_stack = sample.stack;
      if (id != *next) continue;
      ++next;
      add(sample, profile_.path_of_sample[id], thread);
    }
  }

  Repeats result() const {
    Repeats repeats;
    for (std::size_t index = 0; index < chain_.size(); ++index) {
      if (const auto call = judge(index)) repeats.calls.push_back(*call);
    }
    const auto own = std::ranges::find_if(
        repeats.calls, [&](const RepeatedCall& call) { return profile_.sites[call.site].mine; });
    if (!repeats.calls.empty())
      repeats.repeated_at = (own != repeats.calls.end() ? *own : repeats.calls.front()).site;
    repeats.is_one_call = repeats.calls.empty() && is_one_call();
    return repeats;
  }

 private:
  struct ThreadCalls {
    std::optional<Id> last_stack;
    std::optional<Id> last_counted_stack;
    Depth new_from = kNothingNew;   // Since that one.
    std::vector<CallCount> counts;  // By index in the chain.
    std::size_t samples = 0;
  };

  struct Passage {
    std::vector<Link> links;
    bool has_site = false;
    std::optional<Depth> site_depth;  // Nothing where the site is on the stack of another thread.
  };

  static Depth outermost_new(const CallStack& now, std::uint32_t new_frames, const CallStack& before) {
    return past_loopless_callers(new_depth(now, new_frames, before), now, before);
  }

  void add(const Sample& sample, Id path, ThreadCalls& thread) {
    auto& [stack, known] = last_passages_[path];
    if (known == nullptr || stack != sample.stack) {
      stack = sample.stack;
      known = &passage_of(path, stack);
    }
    const Passage& passage = *known;
    if (!passage.has_site) return;
    const CallStack now(recording_, sample.stack);
    Depth new_from = std::exchange(thread.new_from, kNothingNew);
    if (thread.last_counted_stack)
      new_from = past_loopless_callers(new_from, now, {recording_, *thread.last_counted_stack});
    thread.last_counted_stack = sample.stack;
    thread.counts.resize(chain_.size());
    ++thread.samples;
    for (const Link& link : passage.links) {
      // A leaf's line is at no call, but is run again whenever the call around it is made again.
      thread.counts[link.index].add(now.id_at(link.depth), link.depth >= new_from);
    }
  }

  const Passage& passage_of(Id path_id, Id stack_id) {
    const auto [known, is_new] = passages_.try_emplace({path_id, stack_id});
    Passage& passage = known->second;
    if (!is_new) return passage;
    const Path& path = profile_.paths[path_id];
    const auto innermost =
        static_cast<std::size_t>(std::ranges::find(path.sites, site_) - path.sites.begin());
    passage.has_site = innermost < path.sites.size();
    // A path has its stack's frames in order, but for the hidden ones, and may go on with another thread's.
    const CallStack stack(recording_, stack_id);
    std::map<std::size_t, Depth> depths;
    Depth depth = stack.size();
    for (std::size_t level = 0; level < path.joined_at.value_or(path.frames.size()); ++level) {
      while (depth > 0 && stack.id_at(depth - 1) != path.frames[level]) --depth;
      if (depth-- == 0) break;
      if (level == innermost) passage.site_depth = depth;
      const auto index = index_of_site_.find(path.sites[level]);
      if (level >= innermost && index != index_of_site_.end() && stack.at(depth).role == FrameRole::plain)
        depths[index->second] = depth;
    }
    for (const auto& [index, outermost] : depths) passage.links.push_back({index, outermost});
    return passage;
  }

  std::optional<RepeatedCall> judge(std::size_t index) const {
    std::size_t all = 0, in_many = 0, samples = 0, calls = 0;
    for (const auto& [id, thread] : threads_) {
      if (thread.samples == 0 || thread.counts[index].samples == 0) continue;
      const CallCount& count = thread.counts[index];
      all += thread.samples;
      samples += count.samples;
      calls += count.again + 1;
      if (count.again >= 2 && 2 * count.longest <= count.samples) in_many += count.samples;
    }
    if (2 * in_many <= all) return std::nullopt;
    return RepeatedCall{chain_[index], calls, static_cast<double>(calls) / static_cast<double>(samples)};
  }

  bool is_one_call() const {
    std::set<std::vector<Id>> ways;
    for (const auto& [key, passage] : passages_) {
      if (!passage.has_site) continue;
      if (!passage.site_depth || profile_.paths[key.first].joined_at ||
          recording_.stacks[key.second].end == StackEnd::cut)
        return false;
      const CallStack stack(recording_, key.second);
      std::vector<Id> way;
      for (Depth depth = 0; depth <= *passage.site_depth; ++depth) {
        // The call of main never returns, so the code after it proves nothing.
        const bool starts = is_startup_function(profile_.names[stack.at(depth).function].plain) &&
                            !profile_.own_frames[stack.id_at(depth)];
        if (!starts && !stack.is_outside_loops(depth)) return false;
        way.push_back(stack.id_at(depth));
      }
      ways.insert(std::move(way));
    }
    // A process or a thread may be started for each call.
    std::set<std::optional<int>> ranks;
    for (const auto& [id, thread] : threads_) {
      if (thread.samples > 0 &&
          !ranks.insert(recording_.processes[recording_.threads[id].process].rank).second)
        return false;
    }
    return ways.size() == 1;
  }

  const Profile& profile_;
  const Recording& recording_;
  std::vector<Id> chain_;
  Id site_;
  std::unordered_map<Id, std::size_t> index_of_site_;
  std::map<std::pair<Id, Id>, Passage> passages_;  // By path and stack.
  /// By path, with its stack. It spares a search for each of a million samples.
  std::vector<std::pair<Id, const Passage*>> last_passages_;
  std::unordered_map<Id, ThreadCalls> threads_;
};

}  // namespace

Repeats repeats_of(const Profile& profile, const std::vector<Id>& samples, Id site) {
  std::vector<Id> chain = chain_above(profile, samples, site);
  if (chain.empty()) return {};
  RepeatCounter counter(profile, std::move(chain), site);
  counter.count(samples);
  return counter.result();
}

}  // namespace stackshot
