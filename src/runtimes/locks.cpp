// Who holds what a thread waits for, from the futex call that it is in and from glibc's words around that
// futex. See futex(2), and glibc's <bits/struct_mutex.h> and <bits/struct_rwlock.h>. Nothing marks memory as
// a lock, so every field must be as it is in a held one, and the owner must be a thread of the process.

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/arch/thread_storage.hpp"
#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/runtimes/runtime.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

using Word = std::uint32_t;

constexpr Word kLockPi2 = 13;  // Newer than some systems' headers.

struct Mutex {
  static constexpr Word kContended = 2;
  static constexpr Word kCeilingBits = 0xfff80000;  // Of `lock`, under PTHREAD_PRIO_PROTECT.
  // Parts of `kind`.
  static constexpr Word kType = 3, kRobust = 16, kProtected = 64, kShared = 128, kNoElision = 512;

  Word lock, count, owner, users, kind, spins;
  Address previous, next;  // In its owner's list of robust mutexes.
};

/// As it is since glibc 2.25.
struct ReadWriteLock {
  static constexpr Word kAwaited = 3;  // Either futex, while a writer has the lock and another thread waits.
  static constexpr Word kWriteLocked = 3;  // Bits of `readers`.

  Word readers, writers, phase_futex, writers_futex;
  std::uint64_t padding;
  Word writer;
};

/// Each of these gives the id that the holder has in the process's own PID namespace, or 0.
using OwnerReader = Word (*)(const ProcessView& process, Address futex);

Word inheriting_owner(const ProcessView& process, Address futex) {
  const Word lock = process.value<Word>(futex).value_or(0);
  return (lock & FUTEX_OWNER_DIED) == 0 ? lock & FUTEX_TID_MASK : 0;
}

Word robust_owner(const ProcessView& process, Address futex) {
  const Mutex mutex = process.value<Mutex>(futex).value_or(Mutex());
  const bool is_held =
      (mutex.kind & Mutex::kRobust) != 0 && (mutex.lock & ~Word{FUTEX_WAITERS}) == mutex.owner;
  return is_held && mutex.users > 0 ? mutex.owner : 0;
}

Word mutex_owner(const ProcessView& process, Address futex) {
  const Mutex mutex = process.value<Mutex>(futex).value_or(Mutex());
  const bool is_protected = (mutex.kind & Mutex::kProtected) != 0;
  const Word state = is_protected ? mutex.lock & ~Mutex::kCeilingBits : mutex.lock;
  const Word known_kinds = Mutex::kType | Mutex::kProtected | Mutex::kShared | Mutex::kNoElision;
  const bool counts = is_protected || (mutex.kind & Mutex::kType) == PTHREAD_MUTEX_RECURSIVE;
  // It is 1 where the holder came by while an earlier waiter was being woken.
  const bool is_held = (state == 1 || state == Mutex::kContended) && (mutex.count > 0) == counts &&
                       mutex.users > 0 && (mutex.kind & ~known_kinds) == 0 && mutex.previous == 0 &&
                       mutex.next == 0;
  return is_held ? mutex.owner : 0;
}

Word writing_owner(const ProcessView& process, Address futex) {
  // Readers wait on the first futex and writers on the second, and the lock is aligned.
  const Address start = futex - futex % alignof(ReadWriteLock) - offsetof(ReadWriteLock, phase_futex);
  const ReadWriteLock lock = process.value<ReadWriteLock>(start).value_or(ReadWriteLock());
  const bool is_held = (lock.readers & ReadWriteLock::kWriteLocked) == ReadWriteLock::kWriteLocked &&
                       (lock.phase_futex | 2) == ReadWriteLock::kAwaited &&
                       (lock.writers_futex | 2) == ReadWriteLock::kAwaited && lock.padding == 0;
  return is_held ? lock.writer : 0;
}

Word joined_thread(const ProcessView& process, Address futex) {
  return process.value<Word>(futex).value_or(0);
}

/// From glibc 2.43 a joiner waits on the thread's `joinstate`, which lies this far after its id:
/// nptl/descr.h.
constexpr Address kJoinStateAfterId = 0x628 - 0x2d0;

Word thread_of_join_state(const ProcessView& process, Address futex) {
  return joined_thread(process, futex - kJoinStateAfterId);
}

/// Null for any other wait, such as an idle thread's on a condition, which then costs nothing more.
OwnerReader reader_for(const ProcessView& process, const arch::Syscall& call) {
  const Address futex = call.arguments[0];
  const Word operation = static_cast<Word>(call.arguments[1]) & static_cast<Word>(FUTEX_CMD_MASK);
  const auto awaited = static_cast<Word>(call.arguments[2]);
  if (call.number == SYS_futex && (operation == FUTEX_LOCK_PI || operation == kLockPi2))
    return inheriting_owner;
  if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) || awaited == 0) return nullptr;
  const auto memory = [&](Address address, std::size_t size) { return process.memory(address, size); };
  // The kernel wakes a joiner as if the futex were shared: set_tid_address(2).
  if ((call.arguments[1] & FUTEX_PRIVATE_FLAG) == 0) {
    const Address descriptor = futex - arch::id_in_descriptor();
    if (arch::is_thread_descriptor(descriptor, memory)) return joined_thread;
    if (arch::is_thread_descriptor(descriptor - kJoinStateAfterId, memory)) return thread_of_join_state;
  }
  if (awaited == ReadWriteLock::kAwaited) return writing_owner;
  if (futex % alignof(Mutex) != 0) return nullptr;
  if ((awaited & FUTEX_WAITERS) != 0) return robust_owner;
  return (awaited & ~Mutex::kCeilingBits) == Mutex::kContended ? mutex_owner : nullptr;
}

/// From the ids that a process writes down to those that we know its threads by.
class ThreadIds {
 public:
  explicit ThreadIds(const ProcessView& process) : process_(process) {}

  /// Nothing for a holder that has exited, or is in another process.
  std::optional<pid_t> find(Word written) {
    if (written == 0) return std::nullopt;
    refresh();
    const auto wanted = static_cast<pid_t>(written);
    const auto matches = [&](auto& thread) {
      if (thread.second == 0) thread.second = process_.own_id_of(thread.first);
      return thread.second == wanted;
    };
    // Outside a container the two are equal, which spares us a read for each thread.
    if (const auto same = own_ids_.find(wanted); same != own_ids_.end() && matches(*same)) return wanted;
    const auto found = std::ranges::find_if(own_ids_, matches);
    return found != own_ids_.end() ? std::optional(found->first) : std::nullopt;
  }

 private:
  void refresh() {
    // All the waiters of one instant share one listing.
    if (Clock::now() < listed_ + std::chrono::milliseconds(5)) return;
    std::map<pid_t, pid_t> living;
    for (const pid_t tid : process_.threads()) living[tid] = own_ids_[tid];
    own_ids_ = std::move(living);
    listed_ = Clock::now();
  }

  const ProcessView& process_;
  std::map<pid_t, pid_t> own_ids_;  // 0 until it is needed.
  Time listed_;
};

class Locks final : public Runtime {
 public:
  Locks(const ProcessView& process, const LoadedModule& library)
      : process_(process), library_(library), ids_(std::make_shared<ThreadIds>(process)) {}

  void read(pid_t /*tid*/, const Snapshot& snapshot, Walk& walk, Findings& findings) override {
    if (!snapshot.waiting || !snapshot.call || walk.stack.frames.empty()) return;
    const RawFrame& innermost = walk.stack.frames[0];
    // A resumed call still has its arguments in the registers.
    const bool is_futex = snapshot.call->number == SYS_futex || arch::is_resumed_call(snapshot.call->number);
    if (!is_futex || innermost.module != &library_) return;
    const OwnerReader owner = reader_for(process_, *snapshot.call);
    if (owner == nullptr || is_anyones_futex(innermost.address)) return;
    if (owner == joined_thread || owner == thread_of_join_state) {
      // The thread may have ended since, and the call still has the id that it waited on.
      const Word id = owner == joined_thread ? static_cast<Word>(snapshot.call->arguments[2])
                                             : owner(process_, snapshot.call->arguments[0]);
      findings.awaited = ids_->find(id);
      if (!findings.awaited && id != 0 && process_.own_id_of(process_.pid()) == process_.pid())
        findings.awaited = static_cast<pid_t>(id);
      return;
    }
    findings.holder = [owner, &process = process_, ids = ids_, futex = snapshot.call->arguments[0]] {
      return ids->find(owner(process, futex));
    };
  }

 private:
  /// Other libraries' locks wait through syscall(2), and their memory means something else.
  bool is_anyones_futex(Address address) {
    const auto [known, is_new] = anyones_.try_emplace(address);
    if (!is_new) return known->second;
    const SymbolTable symbols({library_.elf.get()});
    const Symbol* function = symbols.find(address);
    return known->second = function != nullptr && function->name == "syscall";
  }

  const ProcessView& process_;
  const LoadedModule& library_;
  std::shared_ptr<ThreadIds> ids_;
  std::map<Address, bool> anyones_;
};

bool has_threads_library(const LoadedModule& module) {
  const std::string_view name = base_name(module.path);
  const bool is_static = module.is_program && module.elf->segment(PT_INTERP) == nullptr;
  return is_static || name.starts_with("libc.so") || name.starts_with("libc-") ||
         name.starts_with("libpthread");
}

}  // namespace

std::unique_ptr<Runtime> find_locks(AddressSpace& space, const PlacedModule& module) {
  if (!has_threads_library(*module.module)) return nullptr;
  return std::make_unique<Locks>(space.process(), *module.module);
}

}  // namespace stackshot
