#include <fmt/core.h>

#include "stackshot/analysis/threads.hpp"
#include "stackshot/views/text.hpp"

namespace stackshot {

std::string samples_text(const Profile& profile, const std::vector<Id>& samples, const TextStyle& style) {
  Page page(style);
  for (const Id sample : samples) {
    page.line(fmt::format("Sample {}", sample + 1), Ink::strong);
    for (const Id id : profile.paths[profile.path_of_sample[sample]].sites) {
      const Site& site = profile.sites[id];
      page.line(fmt::format("  {} {}", profile.name_of(site), profile.place_of(site)), Ink::plain);
    }
  }
  return page.text();
}

std::string dump_text(const Profile& profile, const TextStyle& style) {
  std::vector<Id> samples;
  for (const ThreadGroup& group : merge_equal_stacks(profile)) samples.push_back(group.sample);
  return samples_text(profile, samples, style);
}

}  // namespace stackshot
