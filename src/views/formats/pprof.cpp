// Writes pprof's profile.proto. The numbers in the enumerations are that file's field numbers.

#include <algorithm>
#include <cmath>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/support/gzip.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {
namespace {

enum ProfileField : std::uint8_t {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kStringTable,
  kTimeNanos = 9,
  kDurationNanos,
  kPeriodType,
  kPeriod,
  kComment,
  kDefaultSampleType
};
enum SampleField : std::uint8_t { kLocationIds = 1, kValues, kLabel };
constexpr protozero::pbf_tag_type kLocationLine = 4;

/// Each module gets a range of its own, as wide as any address. The first keeps its file's own numbers.
constexpr int kAddressBits = 47;

std::uint64_t nanoseconds(double seconds) { return static_cast<std::uint64_t>(std::llround(seconds * 1e9)); }

/// A message whose first fields are all numbers, as most of this format's are.
std::string numbers(std::initializer_list<std::uint64_t> values) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (protozero::pbf_tag_type field = 1; const std::uint64_t value : values)
    writer.add_uint64(field++, value);
  return bytes;
}

class Encoder {
 public:
  explicit Encoder(const Profile& profile)
      : profile_(profile), recording_(profile.recording), wall_(parallel_wall_clock(profile)) {}

  std::string encode() && {
    text("");
    const std::string wall = numbers({text("wall"), text("nanoseconds")});
    out_.add_message(kSampleType, numbers({text("samples"), text("count")}));
    out_.add_message(kSampleType, wall);
    if (wall_) out_.add_message(kSampleType, numbers({text("elapsed"), text("nanoseconds")}));
    out_.add_uint64(kDefaultSampleType, text("wall"));
    const Window window = overview_of(profile_).window;
    out_.add_uint64(kTimeNanos, nanoseconds(window.started));
    out_.add_uint64(kDurationNanos, nanoseconds(window.duration));
    out_.add_message(kPeriodType, wall);
    out_.add_uint64(kPeriod, window.rate > 0 ? nanoseconds(1 / window.rate) : 0);
    out_.add_uint64(kComment, text(profile_caption(profile_)));

    // pprof takes the first mapping for the main program.
    for (const Trace& trace : profile_.traces) {
      for (const Id frame : profile_.path_of(trace).frames) {
        const Id module = recording_.functions[recording_.frames[frame].function].module;
        if (recording_.modules[module].is_program) mapping(module);
      }
    }
    for (const Trace& trace : profile_.traces) add_samples(profile_, trace);
    if (wall_) {
      for (const Trace& trace : wall_->traces) add_samples(*wall_, trace);
    }
    return std::move(bytes_);
  }

 private:
  /// The id of a key, counting from 1. `write` gets the id of a new one.
  template <typename Key, typename Write>
  static std::uint64_t id_of(std::map<Key, std::uint64_t>& ids, const Key& key, Write write) {
    const auto [entry, is_new] = ids.emplace(key, ids.size() + 1);
    if (is_new) write(entry->second);
    return entry->second;
  }

  std::uint64_t text(std::string_view raw) {
    return id_of(strings_, std::string(raw),
                 [&](std::uint64_t) { out_.add_string(kStringTable, printable(raw)); }) -
           1;
  }

  std::uint64_t mapping(Id module) {
    return id_of(mappings_, module, [&](std::uint64_t id) {
      // All is marked as symbolized, so that pprof never looks at a file that has since been rebuilt.
      const Module& entry = recording_.modules[module];
      out_.add_message(kMapping, numbers({id, (id - 1) << kAddressBits, id << kAddressBits, 0,
                                          text(entry.path), text(entry.build_id), 1, 1, 1, 1}));
    });
  }

  /// pprof keeps the file with the function, where we keep it with the line.
  std::uint64_t function(const Frame& frame) {
    return id_of(functions_, {frame.function, frame.file}, [&](std::uint64_t id) {
      const Function& entry = recording_.functions[frame.function];
      const std::string& name = profile_.function_name(frame.function);
      const std::string& system_name = entry.symbol.empty() ? entry.name : entry.symbol;
      // Where the two are equal, pprof shortens the name again and so merges what we told apart.
      out_.add_message(kFunction, numbers({id, text(name), system_name == name ? 0 : text(system_name),
                                           frame.file ? text(recording_.files[*frame.file].path) : 0,
                                           entry.file == frame.file ? entry.line : 0}));
    });
  }

  /// The frames share an address, and each was inlined into the next.
  std::uint64_t location(const std::vector<Id>& frames) {
    return id_of(locations_, frames, [&](std::uint64_t id) {
      const Frame& outermost = recording_.frames[frames.back()];
      const std::uint64_t mapping_id = mapping(recording_.functions[outermost.function].module);
      std::string message = numbers({id, mapping_id, ((mapping_id - 1) << kAddressBits) + outermost.address});
      for (const Id index : frames) {
        const Frame& frame = recording_.frames[index];
        protozero::pbf_writer(message).add_message(kLocationLine, numbers({function(frame), frame.line}));
      }
      out_.add_message(kLocation, message);
    });
  }

  std::uint64_t mark_location(Id mark) {
    return id_of(locations_, {mark}, [&](std::uint64_t id) {
      const std::uint64_t function_id = id_of(functions_, {mark, std::nullopt}, [&](std::uint64_t fresh) {
        out_.add_message(kFunction, numbers({fresh, text(site_label(profile_, mark))}));
      });
      std::string message = numbers({id});
      protozero::pbf_writer(message).add_message(kLocationLine, numbers({function_id}));
      out_.add_message(kLocation, message);
    });
  }

  /// Innermost first.
  std::vector<std::uint64_t> locations_of(const Path& path) {
    std::vector<Id> steps = bounded_steps(profile_, path);
    std::erase(steps, kMissingFrames);
    std::ranges::reverse(steps);
    const auto is_inlined_into = [&](Id inner, Id outer) {
      return !is_mark(outer) && recording_.frames[inner].inlined &&
             recording_.frames[inner].address == recording_.frames[outer].address;
    };
    std::vector<std::uint64_t> ids;
    for (auto first = steps.begin(), end = first; first != steps.end(); first = end) {
      ++end;
      while (!is_mark(*first) && end != steps.end() && is_inlined_into(end[-1], *end)) ++end;
      ids.push_back(is_mark(*first) ? mark_location(*first) : location({first, end}));
    }
    return ids;
  }

  /// As keys and values in the table of strings. Numbers are text too, because pprof drops a numeric label of
  /// 0.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> labels_of(Id index) {
    const Sample& sample = recording_.samples[index];
    const Thread& thread = recording_.threads[sample.thread];
    const Process& process = recording_.processes[thread.process];
    std::vector<std::pair<std::uint64_t, std::uint64_t>> labels;
    const auto label = [&](std::string_view key, std::string_view value) {
      const std::uint64_t key_id = text(key);
      labels.emplace_back(key_id, text(value));
    };
    label("thread", thread.name);
    label("tid", std::to_string(thread.tid));
    label("pid", std::to_string(process.pid));
    label("state", to_string(sample.state));
    if (sample.syscall) label("syscall", recording_.syscalls[*sample.syscall]);
    if (process.rank) label("rank", std::to_string(*process.rank));
    if (sample.object) label("object", recording_.objects[*sample.object].name);
    if (named_holder(sample)) label("waits_for", std::to_string(*sample.waits_for));
    if (sample.in_page_fault) label("page_fault", "true");
    const auto arguments = arguments_by_frame(profile_, index);
    const auto innermost = std::ranges::find_if(arguments, [](const auto& some) { return !some.empty(); });
    if (innermost != arguments.end()) label("arguments", arguments_text(*innermost));
    return labels;
  }

  /// pprof adds up samples that have the same stack and labels, so each measure can come in its own.
  void add_samples(const Profile& weighed, const Trace& trace) {
    const std::vector<std::uint64_t> locations = locations_of(weighed.path_of(trace));
    std::map<decltype(labels_of(0)), std::vector<std::uint64_t>> values_by_labels;
    for (const Id index : trace.samples) {
      std::vector<std::uint64_t>& values = values_by_labels[labels_of(index)];
      values.resize(wall_ ? 3 : 2);
      values[weighed.wall ? 2 : 1] += nanoseconds(weighed.weight_of(index));
      if (!weighed.wall) ++values[0];
    }
    for (const auto& [labels, values] : values_by_labels) {
      std::string message;
      protozero::pbf_writer writer(message);
      writer.add_packed_uint64(kLocationIds, locations.begin(), locations.end());
      writer.add_packed_uint64(kValues, values.begin(), values.end());
      for (const auto& [key, value] : labels) writer.add_message(kLabel, numbers({key, value}));
      out_.add_message(kSample, message);
    }
  }

  const Profile& profile_;
  const Recording& recording_;
  std::optional<Profile> wall_;
  std::string bytes_;
  protozero::pbf_writer out_{bytes_};
  std::map<std::string, std::uint64_t> strings_;
  std::map<Id, std::uint64_t> mappings_;
  std::map<std::pair<Id, std::optional<Id>>, std::uint64_t> functions_;
  std::map<std::vector<Id>, std::uint64_t> locations_;
};

}  // namespace

std::string pprof_bytes(const Profile& profile) { return gzip(Encoder(profile).encode()); }

}  // namespace stackshot
