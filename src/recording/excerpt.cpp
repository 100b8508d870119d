#include "stackshot/recording/excerpt.hpp"

#include <optional>
#include <utility>

namespace stackshot {
namespace {

using NewIds = std::vector<std::optional<Id>>;

/// Copies the entries whose owner was copied, and has them refer to its copy.
template <typename Entry>
NewIds copy_owned(const std::vector<Entry>& from, Id Entry::*owner, const NewIds& owners,
                  std::vector<Entry>& to) {
  NewIds ids(from.size());
  for (std::size_t id = 0; id < from.size(); ++id) {
    if (!owners[from[id].*owner]) continue;
    ids[id] = static_cast<Id>(to.size());
    to.emplace_back(from[id]).*owner = *owners[from[id].*owner];
  }
  return ids;
}

/// `for_each_use` calls its argument on every index into the table.
template <typename Entry, typename ForEachUse>
void keep_used(std::vector<Entry>& table, ForEachUse for_each_use) {
  NewIds ids(table.size());
  for_each_use([&](const Id& id) { ids[id] = 0; });
  std::vector<Entry> used;
  for (std::size_t id = 0; id < table.size(); ++id) {
    if (!ids[id]) continue;
    ids[id] = static_cast<Id>(used.size());
    used.push_back(std::move(table[id]));
  }
  table = std::move(used);
  for_each_use([&](Id& id) { id = *ids[id]; });
}

/// For an index that is a member of each entry, or may be.
template <typename Entry, typename Index>
auto uses_in(std::vector<Entry>& users, Index Entry::*member) {
  return [&users, member](auto visit) {
    for (Entry& user : users) {
      if constexpr (std::is_same_v<Index, Id>) {
        visit(user.*member);
      } else if (user.*member) {
        visit(*(user.*member));
      }
    }
  };
}

}  // namespace

Recording only_windows(const Recording& recording, const std::vector<bool>& kept) {
  Recording part{.modules = recording.modules,
                 .files = recording.files,
                 .functions = recording.functions,
                 .frames = recording.frames,
                 .stacks = recording.stacks,
                 .syscalls = recording.syscalls,
                 .objects = recording.objects,
                 .arguments = recording.arguments,
                 .notes = recording.notes,
                 .users = recording.users};
  NewIds windows(kept.size());
  for (std::size_t id = 0; id < kept.size(); ++id) {
    if (!kept[id]) continue;
    windows[id] = static_cast<Id>(part.windows.size());
    part.windows.push_back(recording.windows[id]);
  }
  const NewIds processes = copy_owned(recording.processes, &Process::window, windows, part.processes);
  const NewIds threads = copy_owned(recording.threads, &Thread::process, processes, part.threads);
  for (const Sample& sample : recording.samples) {
    if (threads[sample.thread]) part.samples.emplace_back(sample).thread = *threads[sample.thread];
  }
  return part;
}

void drop_unused(Recording& recording) {
  keep_used(recording.objects, uses_in(recording.samples, &Sample::object));
  keep_used(recording.arguments, uses_in(recording.samples, &Sample::arguments));
  keep_used(recording.stacks, uses_in(recording.samples, &Sample::stack));
  keep_used(recording.frames, [&](auto visit) {
    for (Stack& stack : recording.stacks) {
      for (Id& frame : stack.frames) visit(frame);
      for (Id& frame : stack.candidates) visit(frame);
    }
  });
  keep_used(recording.functions, uses_in(recording.frames, &Frame::function));
  keep_used(recording.files, [&](auto visit) {
    uses_in(recording.frames, &Frame::file)(visit);
    uses_in(recording.functions, &Function::file)(visit);
  });
}

}  // namespace stackshot
