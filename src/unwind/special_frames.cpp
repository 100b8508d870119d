#include "stackshot/unwind/special_frames.hpp"

#include "stackshot/arch/code.hpp"

namespace stackshot {
namespace {

/// The call that overwrites the registers and one for debuggers are the last before the jump to a handler.
constexpr int kCallsEnteringHandler = 2;
constexpr Address kCodeEnteringHandler = 512;
constexpr int kLongestWayToHandler = 40;
constexpr Address kLongestContextSwitch = 1024;

std::optional<arch::CloneSide> side_of_clone(const FrameInModule& frame) {
  if (frame.is_call) return std::nullopt;
  return arch::side_of_clone(frame.code.from(frame.address - arch::kCloneReach), frame.registers);
}

/// Where a throw shares its way out with a plain return, and so may jump back to it: the way from the frame's
/// place leads there with no decision, and with only the last calls.
bool runs_into_handler(const FrameInModule& frame) {
  constexpr Address kSize = arch::kLongestInstruction;
  const auto is_jump_at = [&](Address address) {
    return arch::find_jump_to_handler(frame.code.from(address).substr(0, 2 * kSize)).has_value();
  };
  Address at = frame.address - frame.address % kSize;
  if (is_jump_at(at - kSize)) return true;
  for (int calls = 0, steps = 0; calls <= kCallsEnteringHandler && steps < kLongestWayToHandler; ++steps) {
    if (is_jump_at(at) || is_jump_at(at + kSize)) return true;
    const auto instruction = frame.code.at(at);
    if (!instruction) break;
    const bool is_direct_call = instruction->flow == arch::Flow::call && instruction->target;
    if (instruction->flow != arch::Flow::next && instruction->flow != arch::Flow::jump && !is_direct_call)
      break;
    calls += is_direct_call ? 1 : 0;
    at = instruction->flow == arch::Flow::jump ? *instruction->target : at + kSize;
  }
  return false;
}

}  // namespace

bool is_new_thread(const FrameInModule& frame) { return side_of_clone(frame) == arch::CloneSide::child; }

bool is_entering_handler(const FrameInModule& frame, FrameTable& table) {
  if (arch::kHasLinkRegister) return runs_into_handler(frame);
  // This takes in the call that a caller is in, and the jump's start for a thread that is at its end.
  const Address start = frame.address - (arch::kDirectCallSize - 1);
  const std::string_view code = frame.code.from(start).substr(0, kCodeEnteringHandler);
  const auto jump = arch::find_jump_to_handler(code);
  if (!jump || !table.function_at(frame.address).value_or(AddressRange()).contains(start + *jump))
    return false;
  int calls = 0;
  for (Address end = arch::kDirectCallSize; end <= *jump; ++end) {
    const auto target = arch::call_ending_at(code.substr(0, end), start + end).value_or(arch::Call()).target;
    const auto called = target ? table.function_at(*target) : std::nullopt;
    calls += called && called->start == target ? 1 : 0;
  }
  return calls <= kCallsEnteringHandler;
}

bool is_changing_stacks(const FrameInModule& frame, FrameTable& table) {
  const auto function = frame.is_call ? std::nullopt : table.function_at(frame.address);
  if (!function || function->end - function->start > kLongestContextSwitch) return false;
  return arch::is_between_contexts(
      frame.code.from(function->start).substr(0, frame.address - function->start));
}

std::optional<arch::Registers> step_out_of_stub(const FrameInModule& frame) {
  if (side_of_clone(frame) == arch::CloneSide::parent)
    return step_out_of_bare_frame(frame.registers, 0, frame.snapshot);
  const ElfFile* elf = frame.code.elf();
  const Section* stubs = frame.is_call || elf == nullptr ? nullptr : elf->plt_at(frame.address);
  const auto pushed =
      stubs != nullptr ? arch::pushed_in_plt(stubs->bytes, frame.address - stubs->address) : std::nullopt;
  return pushed ? step_out_of_bare_frame(frame.registers, *pushed, frame.snapshot) : std::nullopt;
}

std::optional<arch::Registers> step_out_of_bare_frame(arch::Registers registers, Address pushed,
                                                      const Snapshot& snapshot) {
  registers.set(arch::kStackPointer, registers.sp() + pushed);
  MachineState state(registers, &snapshot);
  state.apply(arch::leaving_function(), 0);
  return state.caller();
}

}  // namespace stackshot
