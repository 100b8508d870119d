#include "stackshot/unwind/ways_in.hpp"

#include <algorithm>
#include <set>

namespace stackshot {
namespace {

using arch::Flow;

constexpr std::size_t kMostInstructions = 20'000;
constexpr Address kFurthestEntry = 16 << 10;
constexpr std::size_t kMostEntries = 8;

/// How far a value lies above the caller's stack pointer.
std::optional<std::int64_t> height_of(const Value& value) {
  if (value.symbol != Value::initial(arch::kStackPointer).symbol) return std::nullopt;
  return static_cast<std::int64_t>(value.offset);
}

MachineState state_at_entry() {
  MachineState state;
  state.apply(arch::entering_function(), 0);
  return state;
}

std::optional<Address> callers_sp(const MachineState& state, const arch::Registers& registers) {
  // The frame pointer comes first, since a called function may have popped its own arguments.
  for (const int number : {arch::kFramePointer, arch::kStackPointer}) {
    if (registers.get(number) && height_of(state[number]))
      return *registers.get(number) - state[number].offset;
  }
  for (int number = 0; number < arch::kRegisterCount; ++number) {
    if (registers.get(number) && height_of(state[number]))
      return *registers.get(number) - state[number].offset;
  }
  return std::nullopt;
}

}  // namespace

WaysIn::WaysIn(const MachineCode& code, WaysOut& ways_out, AddressRange function) : function_(function) {
  spread(code, ways_out, function.start, state_at_entry());
  const auto body = state_of_body();
  // No branch leads to the cases of a switch, or to the handlers of exceptions.
  for (Address at = function.start; body && at < function.end && !is_too_large_;) {
    const auto instruction = code.at(at);
    if (!instruction) break;
    if (!instruction->is_padding && !nodes_.contains(at)) spread(code, ways_out, at, *body);
    at += instruction->size;
  }
}

void WaysIn::spread(const MachineCode& code, WaysOut& ways_out, Address start, const MachineState& state) {
  std::set<Address> changed;
  const auto reach = [&](Address address, const MachineState& arriving) {
    if (const auto known = nodes_.find(address); known != nodes_.end()) {
      if (known->second.state.meet(arriving)) changed.insert(address);
    } else if (const auto instruction = code.at(address)) {
      nodes_.emplace(address, Node{*instruction, arriving});
      changed.insert(address);
    }
  };
  for (reach(start, state); !changed.empty() && !is_too_large_;
       is_too_large_ = nodes_.size() > kMostInstructions) {
    const Address address = changed.extract(changed.begin()).value();
    auto [instruction, after] = nodes_.at(address);
    after.apply(instruction, address);
    const bool is_call = instruction.flow == Flow::call;
    if (instruction.target && !is_call) reach(*instruction.target, after);
    const Address next = address + instruction.size;
    if (!instruction.goes_on() || next == function_.end) continue;
    if (!is_call || !instruction.target || !ways_out.never_returns(code, *instruction.target))
      reach(next, after);
  }
}

/// The state once the frame is set up: that of the call or computed jump with the least pushed.
std::optional<MachineState> WaysIn::state_of_body() const {
  const auto height = [](const MachineState& state) { return height_of(state[arch::kStackPointer]); };
  const auto at_entry = height(state_at_entry());
  std::optional<MachineState> body;
  bool varies = false;
  for (const auto& [address, node] : nodes_) {
    varies |= !height(node.state);
    if (node.instruction.flow != Flow::call && node.instruction.flow != Flow::computed_jump) continue;
    if (!body || height(*body) == at_entry ||
        (height(node.state) != at_entry && height(node.state) > height(*body)))
      body = node.state;
  }
  for (int number = 0; body && number < arch::kRegisterCount; ++number) {
    const bool is_saved =
        std::ranges::count(body->slots(), Value::initial(number), &MachineState::Slot::content) > 0;
    const bool is_kept = number == arch::kStackPointer ? !varies
                         : height_of((*body)[number])
                             ? number == arch::kFramePointer
                             : !is_saved && (*body)[number] == Value::initial(number);
    if (!is_kept) body->forget(number);
  }
  return body;
}

const MachineState* WaysIn::state_at(Address address) const {
  const auto after = nodes_.upper_bound(address);
  if (is_too_large_ || after == nodes_.begin()) return nullptr;
  const auto& [start, node] = *std::prev(after);
  return address - start < node.instruction.size ? &node.state : nullptr;
}

arch::Registers with_implied_registers(const MachineState& state, arch::Registers registers) {
  const auto top = callers_sp(state, registers);
  for (const int number : arch::kPreservedRegisters) {
    if (top && !registers.get(number) && height_of(state[number]))
      registers.set(number, *top + state[number].offset);
  }
  return registers;
}

std::optional<arch::Registers> caller_of(const MachineState& state, const arch::Registers& registers,
                                         const Snapshot& snapshot) {
  const auto top = callers_sp(state, registers);
  if (!top) return std::nullopt;
  const auto value_at_call = [&](int wanted) -> std::optional<Address> {
    const Value initial = Value::initial(wanted);
    for (int number = 0; number < arch::kRegisterCount; ++number) {
      if (state[number] == initial && registers.get(number)) return registers.get(number);
    }
    for (const auto& [place, content] : state.slots()) {
      if (content == initial && height_of(place))
        return value_at<Address>(snapshot.from(*top + place.offset), 0);
    }
    return std::nullopt;
  };
  const auto pc = value_at_call(arch::kProgramCounter);
  if (!pc) return std::nullopt;
  arch::Registers caller(arch::without_signature(*pc), *top);
  for (const int number : arch::kPreservedRegisters) caller.set(number, value_at_call(number));
  return caller;
}

std::vector<Address> likely_entries(const MachineCode& code, Address address) {
  std::vector<Address> entries;
  std::set<Address> branched_to;
  bool has_ended = true;
  bool is_after_call = false;
  // Decoding that starts inside an instruction falls into step within a few more.
  for (Address at = address - std::min(address, kFurthestEntry); at <= address;) {
    const auto instruction = code.at(at);
    if (!instruction || instruction->is_padding) {
      has_ended |= is_after_call || !instruction;
    } else {
      if (has_ended && !branched_to.contains(at)) entries.push_back(at);
      if (instruction->flow == Flow::branch) branched_to.insert(*instruction->target);
      has_ended = !instruction->goes_on();
      is_after_call = instruction->flow == Flow::call;
    }
    at += instruction ? instruction->size : 1;
  }
  std::ranges::reverse(entries);
  entries.resize(std::min(entries.size(), kMostEntries));
  return entries;
}

}  // namespace stackshot
