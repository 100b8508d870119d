#include "stackshot/views/formats/owner_roots.hpp"

#include <utility>
#include <vector>

#include "stackshot/support/interner.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {

Profile with_owner_roots(Recording& recording, const Selection& selection) {
  const Owner owner = selection.owner.value_or(Owner::process);
  const auto first_function = static_cast<Id>(recording.functions.size());
  recording.modules.push_back({.path = owner == Owner::thread ? "thread" : "process"});
  Interner<Id> known_roots;
  std::vector<Id> root_of_thread;
  root_of_thread.reserve(recording.threads.size());
  for (Id thread = 0; thread < recording.threads.size(); ++thread) {
    root_of_thread.push_back(known_roots.intern(recording.frames, owner_of(recording, thread, owner), [&] {
      const auto function = static_cast<Id>(recording.functions.size());
      // The address keeps apart labels that differ only in what looks like a compiler's suffix.
      recording.functions.push_back({.name = owner_name(recording, thread, owner),
                                     .module = static_cast<Id>(recording.modules.size() - 1),
                                     .address = function});
      return Frame{.function = function};
    }));
  }

  Profile profile = analyze(recording, selection);
  for (Id id = first_function; id < recording.functions.size(); ++id)
    profile.names[id].plain = profile.names[id].distinct = recording.functions[id].name;
  Interner<std::pair<Id, Id>> known_paths;
  for (Id sample = 0; sample < recording.samples.size(); ++sample) {
    const Id root = root_of_thread[recording.samples[sample].thread];
    const Id bare = profile.path_of_sample[sample];
    profile.path_of_sample[sample] = known_paths.intern(profile.paths, {bare, root}, [&] {
      profile.verdicts.push_back(profile.verdicts[bare]);
      Path path = profile.paths[bare];
      path.frames.push_back(root);
      path.sites.push_back(profile.site_of_frame[root]);
      return path;
    });
  }
  return reselect(std::move(profile), selection);
}

}  // namespace stackshot
