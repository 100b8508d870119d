// What is said under a row.

#include <algorithm>
#include <map>

#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

double average_waiters(const Profile& profile, const std::vector<Id>& samples) {
  double duration = 0;
  double waiting = 0;
  for_each_instant(profile.recording, samples, [&](std::span<const Id> together) {
    duration += profile.thread_time_of(together.front());
    for (const Id id : together) waiting += profile.wall->parts[id].waiting_caused;
  });
  return duration > 0 ? waiting / duration : 0;
}

Part part_of(const Profile& profile, std::string name, std::vector<Id> samples) {
  const Share share = profile.share_of_samples(samples);
  return {std::move(name), share, {}, std::move(samples)};
}

std::vector<Part> blocked_parts(const Profile& profile, const std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  std::map<std::optional<Id>, std::map<std::string_view, std::vector<Id>>> by_call;
  std::map<std::optional<Id>, double> totals;
  for (const Id id : samples) {
    const Sample& sample = recording.samples[id];
    if (sample.state != ThreadState::blocked || sample.in_page_fault) continue;
    by_call[sample.syscall][sample.object ? recording.objects[*sample.object].name : std::string_view()]
        .push_back(id);
    ++totals[sample.syscall];
  }
  std::vector<Part> parts;
  for (auto& [call, objects] : by_call) {
    const std::string name = call ? recording.syscalls[*call] : "no system call";
    std::vector<Id> others;
    for (auto& [object, ids] : objects) {
      if (object.empty() || double(ids.size()) < kNotablePart * totals[call]) {
        others.insert(others.end(), ids.begin(), ids.end());
      } else {
        parts.push_back(part_of(profile, name + " " + std::string(object), std::move(ids)));
      }
    }
    std::ranges::sort(others);
    if (!others.empty()) parts.push_back(part_of(profile, name, std::move(others)));
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return share_order(part.share); });
  return parts;
}

}  // namespace

void describe_row(const Profile& profile, const Speedups& speedups, ScreenRow& row) {
  const std::vector<Id> samples = profile.samples_of(row.traces);
  row.spread = spread_of_samples(profile, samples);
  row.has_speedup = speedups.holds_for(samples);
  if (profile.wall && profile.wall->is_parallel) row.waiters = average_waiters(profile, samples);
  if (row.site && profile.is_stan_line(profile.sites[*row.site]))
    row.reverse = reverse_share(profile, {*row.site}, row.traces);

  const std::vector<Id> rest = row.rest.traces == row.traces ? samples : profile.samples_of(row.rest.traces);
  row.blocked = blocked_parts(profile, rest);
  row.facts = common_facts(profile, row, rest);
  std::vector<Id> faults;
  for (const Id id : rest) {
    if (profile.recording.samples[id].in_page_fault) faults.push_back(id);
  }
  row.page_faults = part_of(profile, "page faults", std::move(faults));
}

}  // namespace stackshot
