#include "stackshot/capture/stop_risk.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/arch/operands.hpp"
#include "stackshot/arch/syscalls.hpp"

namespace stackshot {
namespace {

// The kernel counts these times in steps of 0.01 s.
constexpr double kLeastEvidence = 0.015;
constexpr double kJustNow = 0.06;
constexpr double kOfLate = 1;

constexpr double kMuchInKernel = 0.25;
constexpr double kEverInKernel = 0.01;
constexpr int kLooksRemembered = 32;
/// Those that a stop and our share of its processor can cost a thread.
constexpr std::uint64_t kTurnsOfOurOwn = 4;

/// One that waits, or asks for more than a pipe holds.
bool is_in_long_transfer(const Snapshot& snapshot) {
  constexpr std::uint64_t kPipeBytes = 64 << 10;
  return snapshot.call && arch::shortening_of(*snapshot.call) == arch::Shortening::unless_nonblocking &&
         (snapshot.waiting || arch::operands_of(*snapshot.call).bytes > kPipeBytes);
}

}  // namespace

void StopRisk::Times::add(const Times& more, double most_in_all) {
  user += more.user;
  kernel += more.kernel;
  const double scale = most_in_all / std::max(user + kernel, most_in_all);
  user *= scale;
  kernel *= scale;
}

void StopRisk::note_times(Duration user, Duration kernel) {
  const Times before = std::exchange(in_all_, {to_seconds(user), to_seconds(kernel)});
  // A thread that calls exec takes over its leader's id, with times that may be lower.
  const Times more{std::max(in_all_.user - before.user, 0.0), std::max(in_all_.kernel - before.kernel, 0.0)};
  just_now_.add(more, kJustNow);
  of_late_.add(more, kOfLate);
}

void StopRisk::note_turns(std::uint64_t turns) {
  has_slept_often_ = turns - std::exchange(turns_, turns) > kTurnsOfOurOwn;
}

void StopRisk::note(const Snapshot& snapshot) {
  if (snapshot.waiting && snapshot.call) waits_.insert(snapshot.call->number);
  const bool is_harmless_wait = snapshot.call &&
                                arch::shortening_of(*snapshot.call) == arch::Shortening::never &&
                                (snapshot.waiting || arch::restarts_safely(*snapshot.call));
  looks_to_doubt_sleeps_ = is_harmless_wait ? kLooksRemembered : std::max(looks_to_doubt_sleeps_ - 1, 0);
  if (snapshot.care == Snapshot::Care::disturbed || is_in_long_transfer(snapshot))
    delicate_call_ = snapshot.call->number;
  if (snapshot.call && snapshot.call->number == delicate_call_) {
    looks_to_forget_ = kLooksRemembered;
  } else if (!snapshot.waiting && looks_to_forget_ > 0) {
    --looks_to_forget_;
  }
}

bool StopRisk::is_much_in_kernel() const {
  const auto is_much = [](const Times& times) {
    return times.kernel >= kMuchInKernel * (times.user + times.kernel);
  };
  return in_all_.user < kLeastEvidence || is_much(just_now_) || is_much(of_late_);
}

bool StopRisk::is_ever_in_kernel() const {
  return in_all_.kernel >= kLeastEvidence &&
         of_late_.kernel >= kEverInKernel * (of_late_.user + of_late_.kernel);
}

}  // namespace stackshot
