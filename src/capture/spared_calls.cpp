#include "stackshot/capture/spared_calls.hpp"

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostMarks = 16;
/// A wake-up that finds nothing to do and sleeps again takes less.
constexpr Duration kBareTurn = 25us;
constexpr std::uint64_t kTurnsForVerdict = 4;
/// The kernel's split into user and kernel time counts in ticks of 10 ms.
constexpr Duration kClearUserTime = 30ms;

std::size_t hash_of(const CallMark& mark, const Snapshot& snapshot) {
  const Address sp = mark.registers.sp();
  return std::hash<std::string_view>()(snapshot.from(sp).substr(0, mark.returns.back().first - sp));
}

/// The place and the value of the return address in the frame from `sp` up to its caller's. A call pushes it
/// at the frame's end, unless it leaves it in a register, for the function to save anywhere.
std::optional<std::pair<Address, Address>> saved_return(const Snapshot& snapshot, Address sp,
                                                        const arch::Registers& caller) {
  for (Address place = arch::kHasLinkRegister ? sp : caller.sp() - sizeof(Address); place < caller.sp();
       place += sizeof(Address)) {
    const auto word = value_at<Address>(snapshot.from(place), 0);
    if (!word) break;
    if (arch::without_signature(*word) == caller.pc()) return std::pair(place, *word);
  }
  return std::nullopt;
}

}  // namespace

bool CallMark::is_on(const Snapshot& snapshot) const {
  return std::ranges::all_of(
      returns, [&](const auto& one) { return value_at<Address>(snapshot.from(one.first), 0) == one.second; });
}

int SparedCalls::most_disturbances() const {
  return marks_.empty() ? 0 : std::ranges::max(marks_, {}, &CallMark::disturbances).disturbances;
}

void SparedCalls::learn(const Snapshot& snapshot, std::span<const arch::Registers> frames) {
  const bool is_disturbed = snapshot.care == Snapshot::Care::disturbed;
  if (!snapshot.call || !(is_disturbed || (snapshot.waiting && !arch::stop_is_invisible(*snapshot.call))))
    return;
  CallMark mark{*snapshot.call, {snapshot.registers.pc(), snapshot.registers.sp()}};
  mark.registers.set(arch::kFramePointer, snapshot.registers.get(arch::kFramePointer));
  if (arch::kHasLinkRegister)
    mark.registers.set(arch::kReturnRegister, snapshot.registers.get(arch::kReturnRegister));
  for (std::size_t level = 1; level < frames.size(); ++level) {
    if (const auto saved = saved_return(snapshot, frames[level - 1].sp(), frames[level]))
      mark.returns.push_back(*saved);
  }
  if (mark.returns.empty()) return;
  mark.hash = hash_of(mark, snapshot);

  if (marks_.empty() && snapshot.counters) since_verdict_ = *snapshot.counters;
  if (const auto same = std::ranges::find(marks_, mark.returns, &CallMark::returns); same != marks_.end()) {
    mark.disturbances = same->disturbances;
    for (const int number : {arch::kFramePointer, arch::kReturnRegister}) {
      if (!mark.registers.get(number)) mark.registers.set(number, same->registers.get(number));
    }
    marks_.erase(same);
  }
  mark.disturbances += is_disturbed ? 1 : 0;
  if (marks_.size() == kMostMarks)
    marks_.erase(std::ranges::min_element(marks_, {}, &CallMark::disturbances));
  marks_.push_back(std::move(mark));
}

bool SparedCalls::note_restart(const Snapshot& snapshot) {
  const auto same = std::ranges::find_if(marks_, [&](const CallMark& mark) {
    return mark.call == snapshot.call && mark.is_on(snapshot) && mark.hash == hash_of(mark, snapshot);
  });
  if (same == marks_.end() || !arch::restart_loses_progress(same->call)) return false;
  ++same->disturbances;
  return true;
}

void SparedCalls::note_counters(const ThreadCounters& counters) {
  now_ = counters;
  const std::uint64_t turns = now_.turns - since_verdict_.turns;
  const bool is_little =
      now_.running - since_verdict_.running < std::max(turns, kTurnsForVerdict) * kBareTurn;
  if (is_little && turns < kTurnsForVerdict) return;
  barely_runs_ = is_little;
  since_verdict_ = now_;
}

bool SparedCalls::has_left_quietly(bool is_at_mark) {
  if (!is_at_mark) {
    since_at_mark_.reset();
  } else if (!since_at_mark_ || now_.kernel != since_at_mark_->kernel) {
    since_at_mark_ = now_;
  }
  return since_at_mark_ && now_.user - since_at_mark_->user >= kClearUserTime;
}

}  // namespace stackshot
