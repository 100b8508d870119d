// An RLock notes its owner. A Lock does not, but a `with` statement keeps the lock's __exit__ on its frame's
// stack of values for as long as it lasts. Both are known by their first word, which points to the semaphore
// that is waited on. Later releases of Python use another kind of lock, and have no holder here.

#include "stackshot/runtimes/python/holders.hpp"

#include <algorithm>

#include "stackshot/runtimes/python/frames.hpp"
#include "stackshot/runtimes/python/threads.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot::python {
namespace {

constexpr std::size_t kMostValues = 64;
constexpr std::size_t kMostFramesSearched = 256;
constexpr std::size_t kMostThreadsSearched = 256;
constexpr std::size_t kMostEntrances = 4096;
/// Of a built-in method, after its header.
constexpr Address kDefinition = 0, kSelf = 1;

}  // namespace

Holders::Holders(const ProcessView& process, const Layout& layout)
    : process_(process), layout_(layout), memory_(process), objects_(memory_, layout_) {}

void Holders::start() {
  footprint_.settle();
  memory_.start(footprint_);
}

std::optional<pid_t> Holders::awaited_in(std::string_view function, Address frame) {
  const bool is_join = function == "threading.Thread.join" || function == "threading.join";
  static const Pattern child(R"(^subprocess\.(Popen\.)?(wait|communicate)$)");
  if (!is_join && !(function.starts_with("subprocess.") && child.matches(function))) return std::nullopt;
  start();
  const Address self = memory_.pointer(frame + layout_.details.slots) & ~kReferenceTags;
  const auto id = objects_.integer(objects_.attribute(self, is_join ? "_native_id" : "pid"));
  if (!id || *id <= 0) return std::nullopt;
  if (process_.own_id_of(process_.pid()) == process_.pid()) return static_cast<pid_t>(*id);
  return is_join ? thread_numbered(process_, static_cast<pid_t>(*id)) : std::nullopt;
}

/// Its stack of values, with whatever is left over beyond the top.
std::vector<Address> Holders::values_of(Address frame) {
  constexpr Address kStackInOldFrame = 64;
  const Address code = code_of_frame(objects_, frame);
  const auto number = [&](Address offset) -> Address {
    return memory_.value<std::uint32_t>(code + offset).value_or(0);
  };
  const Address first = layout_.minor <= 10 ? memory_.pointer(frame + kStackInOldFrame)
                                            : frame + layout_.details.slots +
                                                  number(layout_.details.slot_count) * sizeof(Address);
  std::vector<Address> values(std::min<std::size_t>(number(layout_.details.stack_size), kMostValues));
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = memory_.pointer(first + index * sizeof(Address)) & ~kReferenceTags;
  std::erase(values, 0);
  return values;
}

Holders::Entrance Holders::entrance(Address lock, Address frame) {
  const Address instruction = memory_.pointer(frame + layout_.frame.instruction);
  return {lock, frame, layout_.minor <= 10 ? instruction & UINT32_MAX : instruction};
}

Holders::Holder Holders::of_lock(Address interpreter, Address frame, Address futex) {
  start();
  for (const Address value : values_of(frame)) {
    for (const Address lock : {value, objects_.word(value, kSelf)}) {
      if (objects_.word(lock, 0) != futex) continue;
      const std::string type = objects_.name_of_type(objects_.type_of(lock));
      if (type != "_thread.lock" && type != "_thread.RLock") continue;
      if (entrances_.size() > kMostEntrances) entrances_.clear();
      if (entrances_.insert(entrance(lock, frame)).second) last_lock_ = 0;
      return [self = shared_from_this(), interpreter, lock, is_reentrant = type == "_thread.RLock"] {
        return self->holder_of(interpreter, lock, is_reentrant);
      };
    }
  }
  return nullptr;
}

bool Holders::is_exit_of(Address object, Address lock) {
  constexpr std::string_view kName("__exit__", sizeof "__exit__");
  return objects_.word(object, kSelf) == lock && memory_.pointer(object) != 0 &&
         memory_.bytes(memory_.pointer(objects_.word(object, kDefinition)), kName.size()) == kName;
}

bool Holders::is_inside(Address state, Address lock) {
  Address frame = memory_.pointer(state + layout_.threads.frame);
  if (layout_.minor == 11 || layout_.minor == 12)
    frame = memory_.pointer(frame + layout_.threads.cframe_frame);
  // One that is still waiting to get in may have put __exit__ there already.
  std::ptrdiff_t exits = entrances_.contains(entrance(lock, frame)) ? -1 : 0;
  for (std::size_t depth = 0; frame != 0 && depth < kMostFramesSearched && exits <= 0; ++depth) {
    exits += std::ranges::count_if(values_of(frame), [&](Address value) { return is_exit_of(value, lock); });
    frame = memory_.pointer(frame + layout_.frame.previous);
  }
  return exits > 0;
}

std::optional<pid_t> Holders::holder_of(Address interpreter, Address lock, bool is_reentrant) {
  if (lock == last_lock_ && Clock::now() < searched_ + std::chrono::milliseconds(1)) return last_holder_;
  start();
  std::vector<Address> owners;  // Each a pthread_t.
  if (is_reentrant) owners.push_back(objects_.word(lock, 1));
  Address state = is_reentrant ? 0 : memory_.pointer(interpreter + layout_.threads.first);
  for (std::size_t count = 0; state != 0 && count < kMostThreadsSearched; ++count) {
    if (is_inside(state, lock)) owners.push_back(memory_.pointer(state + layout_.threads.pthread));
    state = memory_.pointer(state + layout_.threads.next);
  }
  last_holder_ = owners.size() == 1 ? thread_with_descriptor(process_, owners[0]) : std::nullopt;
  last_lock_ = lock;
  searched_ = Clock::now();
  return last_holder_;
}

}  // namespace stackshot::python
