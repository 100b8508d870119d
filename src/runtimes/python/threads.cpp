#include "stackshot/runtimes/python/threads.hpp"

#include <algorithm>

#include "stackshot/arch/thread_storage.hpp"
#include "stackshot/knowledge/scripts.hpp"

namespace stackshot::python {
namespace {

constexpr std::size_t kMostInterpreters = 1024;
constexpr std::size_t kMostStates = 100'000;

/// Where a pthread_t's structure has the kernel's id for the thread, in glibc (nptl/descr.h) and in musl
/// (src/internal/pthread_impl.h). Unlike Python's own note of the id, that is in every version, and is right
/// after any fork. Frames are only shown where they prove to be on the thread's stack.
std::array<Address, 2> places_of_id() {
  return {arch::id_in_descriptor(), arch::kElfMachine == EM_AARCH64 ? 0x20U : 0x30U};
}

}  // namespace

void ThreadStates::update(BulkReader& memory, bool all) {
  if (all || states_.size() > kMostStates || by_owner_.size() > kMostStates) {
    states_.clear();
    by_owner_.clear();
  }
  gils_.clear();
  std::vector<Address> fresh;
  for (Address interpreter = memory.pointer(runtime_ + layout_.threads.interpreters);
       interpreter != 0 && gils_.size() < kMostInterpreters;
       interpreter = memory.pointer(interpreter + layout_.threads.next_interpreter)) {
    gils_.push_back(layout_.minor >= 12 ? memory.pointer(interpreter + layout_.threads.gil)
                                        : runtime_ + layout_.threads.gil);
    update_interpreter(memory, interpreter, fresh);
  }
  std::ranges::reverse(fresh);
  for (const Address state : fresh) {
    for (const pid_t owner : states_[state].owners) {
      if (owner <= 0) continue;
      std::erase(by_owner_[owner], state);
      by_owner_[owner].insert(by_owner_[owner].begin(), state);
    }
  }
}

void ThreadStates::update_interpreter(BulkReader& memory, Address interpreter, std::vector<Address>& fresh) {
  for (Address state = memory.pointer(interpreter + layout_.threads.first);
       state != 0 && fresh.size() < kMostStates; state = memory.pointer(state + layout_.threads.next)) {
    const Address pthread = memory.pointer(state + layout_.threads.pthread);
    const auto [known, is_new] = states_.try_emplace(state);
    // New ones are put at the front.
    if (!is_new && known->second.pthread == pthread && known->second.interpreter == interpreter) return;
    known->second = {state, interpreter, pthread};
    std::ranges::transform(places_of_id(), known->second.owners.begin(),
                           [&](Address offset) { return memory.value<pid_t>(pthread + offset).value_or(0); });
    fresh.push_back(state);
  }
}

std::vector<ThreadStates::State> ThreadStates::of(BulkReader& memory, pid_t own_id) const {
  std::vector<State> found;
  const auto owned = by_owner_.find(own_id);
  if (owned == by_owner_.end()) return found;
  for (const Address address : owned->second) {
    const State& state = states_.at(address);
    if (std::ranges::count(state.owners, own_id) > 0 &&
        memory.pointer(address + layout_.threads.pthread) == state.pthread)
      found.push_back(state);
  }
  return found;
}

std::optional<Address> ThreadStates::gil_around(Address address) const {
  const auto found = std::ranges::find_if(
      gils_, [&](Address gil) { return gil != 0 && address - gil < layout_.gil_size(); });
  return found == gils_.end() ? std::nullopt : std::optional(*found);
}

std::string ThreadNames::of(const Objects& objects, Modules& modules, const ThreadStates::State& state) {
  if (!objects.is(active_, Kind::dict))
    active_ = modules.variable(objects, state.interpreter, "threading", "_active");
  // Its keys are the threads' pthread_t, and such a number is its own hash.
  const std::vector<Objects::Item> threads = objects.items(active_);
  const auto thread = std::ranges::find(threads, state.pthread, &Objects::Item::hash);
  if (thread == threads.end()) return {};
  std::string name = objects.text(objects.attribute(thread->value, "_name")).value_or("");
  return name == kPythonMainThread || name.starts_with("Dummy-") ? "" : name;
}

std::optional<pid_t> thread_numbered(const ProcessView& process, pid_t own_id) {
  const bool shares_our_ids = process.own_id_of(process.pid()) == process.pid();
  for (const pid_t tid : process.threads()) {
    if ((shares_our_ids ? tid : process.own_id_of(tid)) == own_id) return tid;
  }
  return std::nullopt;
}

std::optional<pid_t> thread_with_descriptor(const ProcessView& process, Address pthread) {
  for (const Address offset : places_of_id()) {
    const pid_t own_id = process.value<pid_t>(pthread + offset).value_or(0);
    if (const auto tid = own_id > 0 ? thread_numbered(process, own_id) : std::nullopt) return tid;
  }
  return std::nullopt;
}

std::optional<pid_t> gil_holder(const ProcessView& process, const Layout& layout, Address gil) {
  if (process.value<int>(gil + layout.gil_locked()) != 1) return std::nullopt;
  const Address state = process.value<Address>(gil + layout.gil_holder).value_or(0);
  return thread_with_descriptor(process, process.value<Address>(state + layout.threads.pthread).value_or(0));
}

}  // namespace stackshot::python
