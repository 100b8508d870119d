#include "stackshot/capture/ptrace/mender.hpp"

#include <algorithm>
#include <cerrno>

#include "stackshot/arch/stop_effects.hpp"
#include "stackshot/arch/syscalls.hpp"
#include "stackshot/capture/ptrace/rest_of_call.hpp"

namespace stackshot {
namespace {

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Does the stub's sum for a step that has ended, and gives the call as the program would get it back.
/// Nothing where the stub goes on by itself.
std::optional<CutCall> cut_in_stub(const LiveProcess& process, pid_t tid, const arch::StubWork& work,
                                   std::size_t at, long result) {
  const arch::StubStep& step = work.steps.at(at);
  const Address start = work.sp + offsetof(arch::StubFrame, work);
  const Address total = start + offsetof(arch::StubWork, total);
  const auto adds_nothing = [&](const arch::StubStep& one) {
    return one.sum == start + offsetof(arch::StubWork, unused_sum);
  };
  // Only a handler makes ppoll fail.
  if (arch::stop_is_invisible(step.call)) return std::nullopt;
  const auto word = step.word == start + offsetof(arch::StubWork, result)
                        ? static_cast<std::int32_t>(result)
                        : process.value<std::int32_t>(step.word).value_or(0);
  if ((arch::StubStep::outcome(word, static_cast<std::int32_t>(result)) & step.mask) == step.wanted)
    return std::nullopt;
  const std::int32_t sum = step.base + std::max(word, 0);
  if (word > 0 && step.sum != total && !write_data(process, tid, step.sum, bytes_of(sum)))
    return std::nullopt;
  const long count = word > 0 && step.sum == total ? sum : work.total;
  return CutCall{
      .call = work.call,
      .result = count > 0 ? count : result,
      .deadline = work.deadline != 0 ? std::optional(Time(Duration(work.deadline))) : std::nullopt,
      .earlier = &work,
      .step = at,
      .has_moved = word > 0 || !std::ranges::all_of(std::span(work.steps).first(at), adds_nothing)};
}

}  // namespace

Mender::Outcome Mender::mend(const LiveProcess& process, const arch::Tracee& tracee,
                             const arch::KernelRegisters& registers, const arch::EndingCall& ending) {
  const bool starts_anew = ending.result == arch::kRestartUnlessHandled &&
                           arch::stop_effect_on(ending.call.number).kernel_restarts;
  const long result = starts_anew ? -EINTR : ending.result;
  if (result <= 0 && result != -EINTR && result != -EAGAIN) return Outcome::unharmed;

  // A thread in the stub is first taken out of it, and then mended like any other.
  std::optional<CutCall> cut = CutCall{ending.call, result};
  std::optional<arch::StubFrame> frame;
  arch::KernelRegisters program = registers;
  arch::EndingCall returning = ending;
  if (const auto step = arch::stub_step_of(registers)) {
    const arch::Registers all = registers.all();
    frame = arch::stub_frame_of(all, tracee.memory(all.sp(), sizeof *frame));
    // A handler that has interrupted the stub can have the mark too.
    if (frame && (*step >= frame->work.steps.size() || result == -EAGAIN)) return Outcome::unharmed;
    if (frame) cut = cut_in_stub(process, tracee.tid, frame->work, *step, result);
    if (!cut) return Outcome::unharmed;
  }
  if (frame) {
    program = arch::after_stub(*frame, registers, cut->result);
    returning = {cut->call, cut->result, program.all().pc()};
  }
  cut->sp = program.all().sp();

  std::optional<arch::StubWork> work;
  const Remedy remedy = plan_rest(process, tracee.tid, *cut, work);
  if (remedy == Remedy::none) return Outcome::unharmed;
  const bool failed = cut->result == -EINTR;
  const bool is_go = remedy != Remedy::again && arch::is_running_go(program, tracee.memory);
  if (is_go && !failed) return Outcome::unharmed;
  if (remedy == Remedy::impossible || ending.may_follow_handler) return Outcome::disturbed;

  if (frame) {
    const bool times_out = remedy == Remedy::expired && failed;
    arch::write_registers(tracee.tid, times_out ? arch::after_stub(*frame, registers, -EAGAIN) : program);
    if (remedy == Remedy::expired) return Outcome::mended;
  }
  const auto home = remedy == Remedy::stub && !is_go ? homes_.prepare(process, tracee.tid, returning.pc)
                                                     : std::optional<arch::StubHome>();
  if (home && work) {
    work->home = *home;
    if (write_data(process, tracee.tid, work->sp,
                   bytes_of(arch::stub_frame_for(*work, program, returning)))) {
      arch::enter_stub(tracee, program, *work);
      return Outcome::mended;
    }
  }
  if (!failed) return Outcome::disturbed;
  arch::restart_call(tracee, program, returning);
  return Outcome::mended;
}

}  // namespace stackshot
