// What is the same in most of a row's samples. These are facts about samples: one long call gives equal
// values just as many short ones do.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "stackshot/analysis/query/values.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kFewestSamples = 3;
constexpr std::size_t kMostValues = 4;

bool is_most(std::size_t some, std::size_t all) { return some >= kFewestSamples && 2 * some > all; }

/// An equal pointer is not equal data, and a program is started only once.
bool is_telling(const Argument& argument, const std::string& function) {
  return argument.value && !argument.value->starts_with("0x") && function != "main";
}

/// The samples in which a function's argument has one value.
struct Agreement {
  const Argument* argument = nullptr;
  std::size_t position = 0;
  std::vector<Id> samples;
};

/// By function, name and value.
using Agreements = std::map<std::tuple<Id, std::string_view, std::string_view>, Agreement>;

/// The commonest value, and the others of its function that hold in nearly the same samples.
std::optional<CommonFact> common_call(const Profile& profile, const Agreements& agreements, Id row_function,
                                      std::size_t all) {
  std::vector<std::pair<Id, const Agreement*>> common;
  for (const auto& [key, agreement] : agreements) {
    if (is_most(agreement.samples.size(), all)) common.emplace_back(std::get<0>(key), &agreement);
  }
  if (common.empty()) return std::nullopt;
  std::ranges::stable_sort(common, std::greater(),
                           [](const auto& entry) { return entry.second->samples.size(); });
  const Id function = common.front().first;
  std::vector<Id> samples = common.front().second->samples;
  std::map<std::size_t, const Argument*> chosen;
  for (const auto& [other, agreement] : common) {
    std::vector<Id> both;
    std::ranges::set_intersection(samples, agreement->samples, std::back_inserter(both));
    if (other != function || !is_most(both.size(), all) || chosen.size() == kMostValues) continue;
    samples = std::move(both);
    chosen[agreement->position] = agreement->argument;
  }
  std::vector<const Argument*> arguments;
  arguments.reserve(chosen.size());
  for (const auto& [position, argument] : chosen) arguments.push_back(argument);
  const std::string callee = function == row_function ? "" : profile.function_name(function) + " ";
  return CommonFact{fmt::format("{}called with {}", callee, arguments_text(arguments)), std::move(samples)};
}

/// Of the function that the line calls, or else of its own, or else of those that lead to it.
std::optional<CommonFact> repeated_values(const Profile& profile, const ScreenRow& row,
                                          const std::vector<Id>& samples) {
  if (profile.recording.arguments.empty() || !row.site || !profile.sites[*row.site].mine) return std::nullopt;
  std::vector<Id> chain = row.callers;
  chain.push_back(*row.site);
  constexpr std::size_t kMostLevels = 5;
  std::vector<Agreements> levels(std::min(chain.size() + 1, kMostLevels));
  for (const Id sample : samples) {
    const auto arguments = arguments_by_frame(profile, sample);
    const std::vector<Id>& sites = profile.paths[profile.path_of_sample[sample]].sites;
    for (std::size_t level = 0; level < levels.size() && !arguments.empty(); ++level) {
      const Id site = chain[chain.size() - std::max<std::size_t>(level, 1)];
      auto index = static_cast<std::size_t>(std::ranges::find(sites, site) - sites.begin());
      if (index == sites.size() || (level == 0 && index-- == 0)) continue;
      const Id function = *profile.sites[sites[index]].function;
      for (std::size_t position = 0; position < arguments[index].size(); ++position) {
        const Argument& argument = *arguments[index][position];
        if (!is_telling(argument, profile.names[function].plain)) continue;
        Agreement& agreement = levels[level][{function, argument.name, *argument.value}];
        if (agreement.argument == nullptr || argument.read_later) agreement.argument = &argument;
        agreement.position = position;
        if (agreement.samples.empty() || agreement.samples.back() != sample)
          agreement.samples.push_back(sample);
      }
    }
  }
  for (const Agreements& level : levels) {
    if (auto fact = common_call(profile, level, *profile.sites[*row.site].function, samples.size()))
      return fact;
  }
  return std::nullopt;
}

std::optional<CommonFact> repeated_transfer(const Profile& profile, const std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  std::map<std::tuple<Id, std::string_view, std::optional<std::uint64_t>>, std::vector<Id>> transfers;
  for (const Id id : samples) {
    const Sample& sample = recording.samples[id];
    if (!sample.syscall || !sample.object) continue;
    const Object& object = recording.objects[*sample.object];
    if (object.bytes) transfers[{*sample.syscall, object.name, object.bytes}].push_back(id);
    // `blocked` names the objects of the others.
    if (sample.state == ThreadState::running)
      transfers[{*sample.syscall, object.name, std::nullopt}].push_back(id);
  }
  // One with a size sorts after the same without, and says more.
  for (auto entry = transfers.rbegin(); entry != transfers.rend(); ++entry) {
    if (!is_most(entry->second.size(), samples.size())) continue;
    const auto& [call, name, bytes] = entry->first;
    return CommonFact{call_text(recording.syscalls[call], {std::string(name), bytes}), entry->second};
  }
  return std::nullopt;
}

}  // namespace

std::vector<CommonFact> common_facts(const Profile& profile, const ScreenRow& row,
                                     const std::vector<Id>& samples) {
  std::vector<CommonFact> facts;
  if (auto values = repeated_values(profile, row, samples)) facts.push_back(std::move(*values));
  if (auto transfer = repeated_transfer(profile, samples)) facts.push_back(std::move(*transfer));
  return facts;
}

}  // namespace stackshot
