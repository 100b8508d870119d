#include "stackshot/analysis/query/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "stackshot/support/interner.hpp"

namespace stackshot {

std::vector<std::vector<const Argument*>> arguments_by_frame(const Profile& profile, Id sample) {
  const Recording& recording = profile.recording;
  if (!recording.samples[sample].arguments) return {};
  const std::vector<Argument>& all = recording.arguments[*recording.samples[sample].arguments];
  const Path& path = profile.paths[profile.path_of_sample[sample]];
  const std::vector<Id>& stack = recording.stacks[path.stack].frames;
  std::vector<std::vector<const Argument*>> arguments(path.frames.size());
  // Up to where it is joined, a path is its stack without the hidden frames.
  auto next = all.begin();
  const std::size_t end = path.joined_at.value_or(path.frames.size());
  for (std::size_t level = 0, index = 0; level < stack.size() && index < end; ++level) {
    if (stack[level] != path.frames[index]) continue;
    for (; next != all.end() && next->level <= level; ++next) {
      if (next->level == level) arguments[index].push_back(&*next);
    }
    ++index;
  }
  return arguments;
}

std::string arguments_text(const std::vector<const Argument*>& arguments) {
  std::string text;
  for (const Argument* argument : arguments) {
    if (!text.empty()) text += ", ";
    text += argument->name + "=" + argument->value.value_or("?");
    if (argument->value && argument->read_later) text += " (read later)";
  }
  return text;
}

std::string call_text(const std::string& syscall, const Object& object) {
  if (!object.bytes) return syscall + " " + object.name;
  return fmt::format("{} of {} byte{} {} {}", syscall, *object.bytes, *object.bytes == 1 ? "" : "s",
                     is_input_call(syscall) ? "from" : "to", object.name);
}

std::vector<CommonValues> common_values(const Profile& profile, const SiteGroup& target) {
  std::vector<CommonValues> result;
  Interner<std::string_view> names;
  Interner<std::pair<Id, std::string_view>> values;
  for (const Id sample : profile.matched) {
    const auto arguments = arguments_by_frame(profile, sample);
    if (arguments.empty()) continue;
    const std::vector<Id>& sites = profile.paths[profile.path_of_sample[sample]].sites;
    const auto site = std::ranges::find_if(sites, [&](Id id) { return target.has(id); });
    if (site == sites.end()) continue;
    for (const Argument* argument : arguments[static_cast<std::size_t>(site - sites.begin())]) {
      if (!argument->value) continue;
      const Id name = names.intern(result, argument->name, [&] { return CommonValues{argument->name}; });
      std::vector<CommonValues::Value>& known = result[name].values;
      CommonValues::Value& value = known[values.intern(known, {name, *argument->value},
                                                       [&] { return CommonValues::Value{argument}; })];
      ++value.samples;
      if (argument->read_later) value.argument = argument;
    }
  }
  for (CommonValues& one : result)
    std::ranges::stable_sort(one.values, std::greater(), &CommonValues::Value::samples);
  return result;
}

}  // namespace stackshot
