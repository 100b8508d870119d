#include "stackshot/unwind/inference.hpp"

#include "stackshot/arch/code.hpp"

namespace stackshot {
namespace {

/// How far a function with no entry is believed to reach.
constexpr Address kLongestUntabledFunction = 64 << 10;

/// The call that overwrites the registers and one for debuggers are the last before the jump to a handler.
constexpr int kCallsEnteringHandler = 2;
constexpr Address kCodeEnteringHandler = 512;
constexpr Address kLongestContextSwitch = 1024;

std::optional<arch::Registers> follow(const arch::FrameLink& link, const Snapshot& snapshot) {
  const auto word = [&](Address address) { return value_at<Address>(snapshot.from(address), 0); };
  const auto return_address = word(link.return_address_at);
  if (!return_address) return std::nullopt;
  arch::Registers caller(*return_address, link.caller_sp);
  if (link.frame_pointer_at) caller.set(arch::kFramePointer, word(*link.frame_pointer_at));
  return caller;
}

/// For a frame that has saved nothing, so that its caller's registers are still its own.
std::optional<arch::Registers> follow_bare(const FrameInModule& frame, Address pushed,
                                           const Snapshot& snapshot) {
  auto caller = follow(arch::link_above(frame.registers.sp(), pushed), snapshot);
  if (!caller) return std::nullopt;
  for (const int number : arch::kPreservedRegisters) caller->set(number, frame.registers.get(number));
  return caller;
}

/// Where the call before this return address went, where that call is direct and within the frame's module.
std::optional<Address> called_address(const FrameInModule& frame, const arch::Registers& caller) {
  const Address return_address = caller.pc() - frame.bias;
  return arch::call_ending_at(code_before(frame.elf, return_address), return_address)
      .value_or(arch::Call())
      .target;
}

/// The code from the called address up to the frame's, where all of it can belong to one function.
std::optional<std::string_view> code_since_call(const FrameInModule& frame,
                                                const std::optional<arch::Registers>& caller) {
  const auto start = caller ? called_address(frame, *caller) : std::nullopt;
  if (!start || frame.address - *start > kLongestUntabledFunction) return std::nullopt;
  const std::string_view code = frame.elf.loaded_from(*start).substr(0, frame.address - *start);
  return arch::may_return(code) ? std::nullopt : std::optional(code);
}

std::optional<arch::CloneSide> side_of_clone(const FrameInModule& frame) {
  if (frame.is_call) return std::nullopt;
  return arch::side_of_clone(frame.elf.loaded_from(frame.address - arch::kCloneReach), frame.registers);
}

}  // namespace

bool is_new_thread(const FrameInModule& frame) { return side_of_clone(frame) == arch::CloneSide::child; }

bool is_entering_handler(const FrameInModule& frame) {
  // This takes in the call that a caller is in, and the jump's start for a thread that is at its end.
  const Address start = frame.address - (arch::kDirectCallSize - 1);
  const std::string_view code = frame.elf.loaded_from(start).substr(0, kCodeEnteringHandler);
  const auto jump = arch::find_jump_to_handler(code);
  if (!jump || !frame.table.function_at(frame.address).value_or(AddressRange()).contains(start + *jump))
    return false;
  int calls = 0;
  for (Address end = arch::kDirectCallSize; end <= *jump; ++end) {
    const auto target = arch::call_ending_at(code.substr(0, end), start + end).value_or(arch::Call()).target;
    const auto called = target ? frame.table.function_at(*target) : std::nullopt;
    calls += called && called->start == target ? 1 : 0;
  }
  return calls <= kCallsEnteringHandler;
}

bool is_changing_stacks(const FrameInModule& frame) {
  const auto function = frame.is_call ? std::nullopt : frame.table.function_at(frame.address);
  if (!function || function->end - function->start > kLongestContextSwitch) return false;
  return arch::is_between_contexts(
      frame.elf.loaded_from(function->start).substr(0, frame.address - function->start));
}

std::string_view code_before(const ElfFile& elf, Address address) {
  for (Address size = arch::kLongestCall; size > 0; --size) {
    const std::string_view code = elf.loaded_from(address - size);
    if (code.size() >= size) return code.substr(0, size);
  }
  return {};
}

std::optional<arch::Registers> step_out_of_stub(const FrameInModule& frame, const Snapshot& snapshot) {
  if (side_of_clone(frame) == arch::CloneSide::parent) return follow_bare(frame, 0, snapshot);
  const Section* stubs = frame.is_call ? nullptr : frame.elf.plt_at(frame.address);
  const auto pushed =
      stubs != nullptr ? arch::pushed_in_plt(stubs->bytes, frame.address - stubs->address) : std::nullopt;
  return pushed ? follow_bare(frame, *pushed, snapshot) : std::nullopt;
}

std::optional<arch::Registers> step_by_prologue(const FrameInModule& frame, const Snapshot& snapshot) {
  const auto function = frame.table.function_at(frame.address);
  if (!function) return std::nullopt;
  const auto offset = arch::frame_pointer_offset(
      frame.elf.loaded_from(function->start).substr(0, function->end - function->start));
  if (!offset) return std::nullopt;
  const auto caller = follow(arch::link_at_frame_pointer(frame.registers.sp() + *offset), snapshot);
  // A call from another module or through a pointer cannot be checked. The walk checks that it is a call.
  const auto called = caller ? called_address(frame, *caller) : std::nullopt;
  return !called || *called == function->start || frame.elf.plt_at(*called) != nullptr ? caller
                                                                                       : std::nullopt;
}

std::optional<arch::Registers> step_without_entry(const FrameInModule& frame, const Snapshot& snapshot) {
  if (!frame.is_call) {
    const auto caller = follow_bare(frame, 0, snapshot);
    if (code_since_call(frame, caller)) return caller;
  }
  const auto frame_pointer = frame.registers.get(arch::kFramePointer);
  const auto caller =
      frame_pointer ? follow(arch::link_at_frame_pointer(*frame_pointer), snapshot) : std::nullopt;
  const auto code = code_since_call(frame, caller);
  return code && arch::sets_frame_pointer(*code) ? caller : std::nullopt;
}

}  // namespace stackshot
