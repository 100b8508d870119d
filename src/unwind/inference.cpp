#include "stackshot/unwind/inference.hpp"

#include <algorithm>

namespace stackshot {
namespace {

using arch::Flow;

/// Keeps a sampler that runs for weeks from growing.
constexpr std::size_t kMostAddresses = 4096;
constexpr int kMostSwitches = 8;
constexpr Address kLongestStartUp = 64;
constexpr int kLongestFiberExit = 16;
constexpr Address kLargestRecordedFrame = 4096;

template <typename Cache>
auto find_or_add(Cache& cache, Address address) {
  if (cache.size() == kMostAddresses && !cache.contains(address)) cache.clear();
  return cache.try_emplace(address);
}

/// Whether the straight run of code from `start`, up to its first call, has a wanted instruction.
template <typename Wanted>
bool runs_into(const MachineCode& code, Address start, Wanted wanted) {
  for (Address at = start; at - start < kLongestStartUp;) {
    const auto instruction = code.at(at);
    if (!instruction) return false;
    if (wanted(*instruction, at)) return true;
    if (!instruction->goes_on() || instruction->flow == Flow::call) return false;
    at += instruction->size;
  }
  return false;
}

/// Start-up code marks the deepest frame by clearing the frame pointer (System V psABI for x86-64, 3.4.1
/// "Initial Stack and Register State"; AAPCS64, "The Frame Pointer"). A program's is at its entry point, and
/// a thread's follows a clone.
bool is_start_up_code(const MachineCode& code, Address address) {
  for (Address start = address; address - start < kLongestStartUp; --start) {
    const bool is_program_start = code.elf() != nullptr && start == code.elf()->entry_point();
    if (!is_program_start && !code.at(start).value_or(arch::Instruction()).is_syscall) continue;
    bool has_cleared = false;
    const auto is_frame = [&](const arch::Instruction& instruction, Address at) {
      has_cleared |= instruction.clears_frame_pointer;
      return has_cleared && address - at < instruction.size &&
             (is_program_start || instruction.flow == Flow::call);
    };
    // A thread's function is called through a pointer, and straight after it the thread exits.
    const auto exits = [](const arch::Instruction& instruction, Address) { return instruction.is_syscall; };
    if (runs_into(code, start, is_frame) && (is_program_start || runs_into(code, address + 1, exits)))
      return true;
  }
  return false;
}

bool has_saved_return_address(const MachineState& state) {
  return std::ranges::count(state.slots(), Value::initial(arch::kProgramCounter),
                            &MachineState::Slot::content) > 0;
}

/// A frame pointer may be an outer function's. But a function's own return address is on the stack, so with
/// none below the record, no frame is passed over.
std::optional<arch::Registers> by_frame_record(const FrameInModule& frame,
                                               const Inference::IsReturnAddress& is_return_address) {
  const auto leave = [&](const arch::Registers& registers) {
    MachineState state(registers, &frame.snapshot);
    state.apply(arch::leaving_frame_record(), 0);
    const auto caller = state.caller();
    return caller && caller->sp() > registers.sp() && is_return_address(*caller) ? caller : std::nullopt;
  };
  const Address sp = frame.registers.sp();
  const auto record = frame.registers.get(arch::kFramePointer);
  if (!record || *record - sp > kLargestRecordedFrame) return std::nullopt;
  const auto caller = leave(frame.registers);
  // Elsewhere the register may be a pointer to anything, so the caller must have a record too.
  if (!caller || !leave(*caller)) return std::nullopt;
  for (Address at = sp; at <= *record; at += sizeof(Address)) {
    const auto word = value_at<Address>(frame.snapshot.from(at), 0);
    if (!word || is_return_address({*word, at + sizeof(Address)})) return std::nullopt;
  }
  return caller;
}

}  // namespace

Guess Inference::find_caller(const FrameInModule& frame, const IsReturnAddress& is_return_address) {
  const IsReturnAddress holds = [&](const arch::Registers& caller) {
    return caller.sp() >= frame.registers.sp() + (frame.is_call ? 1 : 0) && is_return_address(caller);
  };
  Guess guess = by_way_out(frame, holds);
  if (!guess.caller) guess.caller = by_way_in(frame, holds);
  if (!guess.caller) guess.caller = by_frame_record(frame, is_return_address);
  return guess;
}

Guess Inference::by_way_out(const FrameInModule& frame, const IsReturnAddress& holds) {
  Address start = frame.address + (frame.is_call ? 1 : 0);
  const auto call = frame.is_call ? frame.code.call_ending_at(start) : std::nullopt;
  if (call && call->target && ways_out_.never_returns(frame.code, *call->target)) return {};
  MachineState state(frame.registers, &frame.snapshot);
  for (int switches = 0; switches < kMostSwitches; ++switches) {
    const auto exit = ways_out_.follow(frame.code, start, state);
    if (!exit) break;
    MachineState left = state;
    left.apply(exit->instruction, exit->address);
    // At a switch a link register holds some return address too. Only one that was loaded shows a tail call.
    const bool may_leave = !arch::kHasLinkRegister || exit->instruction.flow != Flow::computed_jump ||
                           left[arch::kProgramCounter].loaded_from != 0;
    if (const auto caller = left.caller(); may_leave && caller && holds(*caller)) return {caller};
    // So it is no tail call, but a switch. Its cases follow it, but for a JIT's, whose table may come first.
    if (exit->instruction.flow != Flow::computed_jump || frame.code.elf() == nullptr)
      return {std::nullopt, left.lacked_memory()};
    start = exit->address + exit->instruction.size;
  }
  return {};
}

std::optional<arch::Registers> Inference::by_way_in(const FrameInModule& frame,
                                                    const IsReturnAddress& holds) {
  for (const MachineState& state : states_at(frame)) {
    const auto caller = caller_of(state, frame.registers, frame.snapshot);
    // A place that is no true entry has the stack aligned for a call, and not as a call leaves it.
    if (caller && (only_entry_ || caller->sp() % arch::kStackAlignmentAtCall == 0) && holds(*caller))
      return caller;
  }
  return std::nullopt;
}

arch::Registers Inference::recover_registers(const FrameInModule& frame, AddressRange function) {
  const auto [states, is_new] = find_or_add(states_, frame.address);
  if (is_new) {
    if (auto state = state_in(frame.code, function, frame.address))
      states->second.push_back(std::move(*state));
  }
  return states->second.empty() ? frame.registers
                                : with_implied_registers(states->second[0], frame.registers);
}

const std::vector<MachineState>& Inference::states_at(const FrameInModule& frame) {
  const auto [states, is_new] = find_or_add(states_, frame.address);
  if (!is_new) return states->second;
  std::vector<AddressRange> functions;
  if (only_entry_) functions.push_back({*only_entry_, *only_entry_});
  if (const ElfFile* elf = frame.code.elf()) {
    if (!symbols_) symbols_.emplace(std::vector{elf});
    if (const Symbol* symbol = symbols_->find(frame.address)) functions.push_back(symbol->range);
  }
  const std::size_t known = functions.size();
  if (frame.code.elf() != nullptr) {
    for (const Address entry : likely_entries(frame.code, frame.address)) functions.push_back({entry, entry});
  }
  for (std::size_t at = 0; at < functions.size(); ++at) {
    auto state = state_in(frame.code, functions[at], frame.address);
    // From a false entry, a link register that some call has left would pass for the return address.
    if (state && (at < known || !arch::kHasLinkRegister || has_saved_return_address(*state)))
      states->second.push_back(std::move(*state));
  }
  return states->second;
}

std::optional<MachineState> Inference::state_in(const MachineCode& code, AddressRange function,
                                                Address address) {
  if (!last_function_ || last_function_->function() != function)
    last_function_.emplace(code, ways_out_, function);
  const MachineState* state = last_function_->state_at(address);
  return state != nullptr ? std::optional(*state) : std::nullopt;
}

bool Inference::is_entry(const FrameInModule& frame) {
  if (frame.code.elf() == nullptr) return false;
  const auto [known, is_new] = find_or_add(is_entry_, frame.address);
  if (is_new) known->second = is_start_up_code(frame.code, frame.address);
  return known->second;
}

bool Inference::is_fiber_exit(const MachineCode& code, Address address,
                              std::optional<AddressRange> function) {
  const bool starts_function = function && function->start == address;
  Address at = address;
  for (int count = 0; count < kLongestFiberExit; ++count) {
    const auto instruction = code.at(at);
    // A function may start with a nop that stands in for a landing pad.
    if (!instruction || (instruction->is_padding && !(starts_function && at == address))) return false;
    const auto exits = [&] {
      return instruction->target && ways_out_.never_returns(code, *instruction->target);
    };
    // Arm's glibc leaves by a jump to exit. A jump within the function is only a loop.
    if (instruction->flow == Flow::jump)
      return starts_function && exits() && !function->contains(*instruction->target);
    if ((instruction->flow == Flow::call && exits()) || !instruction->goes_on())
      return ways_out_.never_returns(code, address);
    at += instruction->size;
  }
  return false;
}

}  // namespace stackshot
