#include "stackshot/unwind/function_code.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/unwind/machine_code.hpp"

namespace stackshot {
namespace {

/// This much takes some 30 ms to decode.
constexpr Address kLargestFunction = Address{1} << 18;
/// While samples are being taken. A larger function has saved every register anyway.
constexpr Address kLargestBetweenInstants = Address{1} << 13;

template <typename Visit>
bool for_each_instruction(const ElfFile& elf, AddressRange range, Visit visit) {
  if (range.end - range.start > kLargestFunction) return false;
  const MachineCode code(elf);
  for (Address at = range.start; at < range.end;) {
    const auto instruction = code.at(at);
    if (!instruction) return false;
    visit(at, *instruction);
    at += instruction->size;
  }
  return true;
}

/// A jump to another function leaves the return address as a call would, and a jump to a part does not.
bool is_entered_as_function(FrameTable& table, Address address) {
  constexpr Address kAnyStack = 0x10000;
  Snapshot bare;
  bare.stacks = {{kAnyStack, std::string(sizeof(Address), '\1')}};
  arch::Registers registers(address, kAnyStack);
  if (arch::kHasLinkRegister) registers.set(arch::kReturnRegister, address);
  const Step step = table.step(address, registers, bare);
  return step.kind == Step::Kind::stepped && step.caller.sp() == kAnyStack + arch::kPushedByCall;
}

}  // namespace

std::optional<FunctionCode> FunctionCode::read(const ElfFile& elf, FrameTable& table, Address address) {
  const auto range = table.function_at(address);
  FunctionCode code;
  if (!range || !is_entered_as_function(table, range->start) || !code.add_part(elf, *range))
    return std::nullopt;
  // The list grows as this goes.
  for (std::size_t at = 0; at < code.lines_.size(); ++at) {
    const arch::Instruction instruction = code.lines_[at].instruction;
    if (!instruction.target || instruction.flow == arch::Flow::call || code.index_of(*instruction.target))
      continue;
    const auto part = table.function_at(*instruction.target);
    if (!part || elf.plt_at(part->start) != nullptr || is_entered_as_function(table, *instruction.target))
      continue;
    if (code.lines_.size() > kLargestFunction || !code.add_part(elf, *part)) return std::nullopt;
  }
  return code;
}

bool FunctionCode::add_part(const ElfFile& elf, AddressRange range) {
  const std::size_t first = lines_.size();
  const bool is_whole =
      for_each_instruction(elf, range, [&](Address at, const arch::Instruction& instruction) {
        lines_.push_back({at, instruction, at == range.start});
      });
  parts_.push_back({range, first, lines_.size()});
  return is_whole && lines_.size() > first;
}

std::optional<std::size_t> FunctionCode::index_of(Address address) const {
  for (const Part& part : parts_) {
    if (!part.range.contains(address)) continue;
    const auto lines = std::span(lines_).subspan(part.first, part.end - part.first);
    const auto after = std::ranges::upper_bound(lines, address, {}, &Line::address);
    return part.first + static_cast<std::size_t>(after - lines.begin()) - 1;
  }
  return std::nullopt;
}

void FunctionCode::reach(std::vector<std::size_t> pending, std::vector<std::size_t> hidden,
                         const std::function<bool(Address)>& may_decide,
                         std::vector<bool>& is_reached) const {
  const auto add = [&](std::size_t index) {
    if (!is_reached[index]) pending.push_back(index);
    is_reached[index] = true;
  };
  while (!pending.empty()) {
    const std::size_t at = pending.back();
    pending.pop_back();
    const arch::Instruction& instruction = lines_[at].instruction;
    if (instruction.flow == arch::Flow::branch && !may_decide(lines_[at].address)) continue;
    if (instruction.goes_on() && at + 1 < lines_.size() && !lines_[at + 1].starts_part) add(at + 1);
    if (instruction.flow == arch::Flow::call || instruction.flow == arch::Flow::computed_jump) {
      std::ranges::for_each(std::exchange(hidden, {}), add);
    } else if (const auto target = instruction.target ? index_of(*instruction.target) : std::nullopt) {
      add(*target);
    }
  }
}

std::vector<std::size_t> FunctionCode::hidden_entries() const {
  std::vector<bool> is_reached(lines_.size());
  reach(
      {0}, {}, [](Address) { return true; }, is_reached);
  std::vector<std::size_t> hidden;
  for (std::size_t at = 1; at < lines_.size(); ++at) {
    if (!is_reached[at] && !lines_[at].instruction.is_padding) hidden.push_back(at);
  }
  return hidden;
}

bool FunctionCode::may_loop_around(Address call, const std::function<bool(Address)>& may_decide) const {
  const auto index = index_of(call);
  if (!index) return true;
  std::vector<bool> is_reached(lines_.size());
  reach({*index}, hidden_entries(), may_decide, is_reached);
  return is_reached[*index];
}

arch::RegisterSet registers_written(const ElfFile& elf, AddressRange range) {
  if (range.end - range.start > kLargestBetweenInstants) return ~arch::RegisterSet{0};
  arch::RegisterSet written = 0;
  const bool is_whole = for_each_instruction(elf, range, [&](Address, const arch::Instruction& instruction) {
    written |= instruction.spoiled;
    for (const arch::Move& move : instruction.moves())
      written |= move.kind == arch::Move::Kind::store ? 0 : arch::bit_of(move.subject);
  });
  return is_whole ? written : ~arch::RegisterSet{0};
}

}  // namespace stackshot
