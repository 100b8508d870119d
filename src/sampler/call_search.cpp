#include "stackshot/sampler/call_search.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "stackshot/arch/perf_registers.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// The C library's own start of a program enters the kernel too, and is on every stack.
constexpr std::size_t kFramesOfStart = 3;

/// These functions have a system call only for a kernel whose vDSO cannot answer.
bool is_answered_by_vdso(const Callees::Reach& reach) {
  return reach.calls.contains(SYS_clock_gettime) || reach.calls.contains(SYS_gettimeofday) ||
         reach.calls.contains(SYS_getcpu);
}

}  // namespace

bool CallSearch::find(Snapshot& snapshot, bool is_long, const Snapshot& last_tick, Address initial_sp) {
  std::optional<Chain> deepest;
  bool is_ambiguous = false;
  for (const MemoryCopy& stack : snapshot.stacks) {
    for (std::size_t at = -stack.start % sizeof(Address);
         const auto word = is_ambiguous ? std::nullopt : value_at<Address>(stack.bytes, at);
         at += sizeof(Address)) {
      const Address slot = stack.start + at;
      const auto returns_through = [&](const arch::Registers& frame) {
        return frame.sp() == slot + sizeof(Address);
      };
      if (*word == 0 || (deepest && std::ranges::any_of(*deepest, returns_through))) continue;
      auto chain = chain_from(snapshot, slot, *word, is_long, initial_sp);
      if (!chain || outlasts_its_call(*chain, last_tick, initial_sp)) continue;
      is_ambiguous = deepest.has_value();
      deepest = std::move(chain);
    }
  }
  snapshot.registers = deepest && !is_ambiguous ? entry_to_show(*deepest) : arch::Registers();
  if (snapshot.registers.pc() == 0) return false;
  const auto& calls = callees_.reach_of(snapshot.registers.pc()).calls;
  const bool is_innermost = snapshot.registers.sp() == deepest->front().sp();
  if (is_innermost && calls.size() == 1 && *calls.begin()) snapshot.call = arch::Syscall{**calls.begin()};
  return true;
}

std::optional<CallSearch::Chain> CallSearch::chain_from(Snapshot& snapshot, Address slot, Address word,
                                                        bool is_long, Address initial_sp) {
  const auto callee = callees_.called_before(word);
  const auto entry = callee ? arch::registers_at_entry(*callee, slot) : std::nullopt;
  if (!entry || is_answered_by_vdso(callees_.reach_of(*callee))) return std::nullopt;
  if (!callees_.reach_of(*callee).enters_kernel &&
      !(is_long && is_in_c_library(*callee) && !is_in_c_library(word)))
    return std::nullopt;
  snapshot.registers = *entry;
  Walk walk = unwinder_->walk(snapshot, *space_, initial_sp);
  if (walk.stack.end == StackEnd::cut || walk.registers.size() <= kFramesOfStart || !leads_inwards(walk))
    return std::nullopt;
  return std::move(walk.registers);
}

// A caller that pushes arguments for its later calls never overwrites the return address of an earlier one.
bool CallSearch::outlasts_its_call(const Chain& chain, const Snapshot& tick, Address initial_sp) {
  std::vector<Address> then_too;
  for (auto frame = chain.begin() + 1; frame != chain.end(); ++frame) {
    const auto word = value_at<Address>(tick.from(frame->sp() - sizeof(Address)), 0);
    if (word && word != frame->pc()) return false;
    if (word) then_too.push_back(frame->sp());
  }
  if (then_too.empty()) return false;
  const std::vector<arch::Registers> live = unwinder_->walk(tick, *space_, initial_sp).registers;
  return !live.empty() && std::ranges::any_of(then_too, [&](Address sp) {
    return sp <= live.back().sp() && std::ranges::count(live, sp, &arch::Registers::sp) == 0;
  });
}

bool CallSearch::leads_inwards(const Walk& walk) {
  for (std::size_t level = 2; level < walk.registers.size(); ++level) {
    const Address pc = walk.registers[level].pc();
    const Address inner = walk.registers[level - 1].pc();
    const bool repeats = level > 2 && pc == inner && inner == walk.registers[level - 2].pc();
    const auto callee =
        walk.stack.frames[level].is_call && !repeats ? callees_.called_before(pc) : std::nullopt;
    const auto function = callee ? callees_.function_at(inner - 1) : std::nullopt;
    if (!function || function == callee) continue;
    const Callees::Reach& reach = callees_.reach_of(*callee);
    if (!reach.is_open && !reach.functions.contains(*function)) return false;
  }
  return true;
}

bool CallSearch::is_in_c_library(Address address) {
  const LoadedModule* module = callees_.module_at(address);
  const std::string_view name = module != nullptr ? base_name(module->path) : "";
  return name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("libpthread") ||
         name.starts_with("ld-musl");
}

// The C library reaches its system calls through pointers and jumps, under which a stale chain can pass for
// the true one. So its inner frames are left out.
arch::Registers CallSearch::entry_to_show(const Chain& chain) {
  const auto caller =
      std::ranges::find_if(chain, [&](const arch::Registers& frame) { return !is_in_c_library(frame.pc()); });
  if (caller == chain.begin() || caller == chain.end()) return chain.front();
  const auto callee = callees_.called_before(caller->pc());
  const auto entry =
      callee ? arch::registers_at_entry(*callee, caller->sp() - sizeof(Address)) : std::nullopt;
  return entry.value_or(chain.front());
}

}  // namespace stackshot
