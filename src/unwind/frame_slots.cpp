#include "stackshot/unwind/frame_slots.hpp"

#include <algorithm>
#include <unordered_map>

#include "stackshot/arch/address_use.hpp"

namespace stackshot {
namespace {

/// Follows the stack pointer from line to line, as an offset from the frame's address.
class SlotFinder {
 public:
  SlotFinder(const ElfFile& elf, const FunctionCode& code) : elf_(elf), code_(code) {}

  std::optional<FrameSlots> run() && {
    bool is_entered = true;
    for (const FunctionCode::Line& line : code_.lines()) {
      const auto use = arch::address_use(elf_.loaded_from(line.address));
      if (!use || !arrive(line.address, is_entered) || !visit(line.instruction, *use)) return std::nullopt;
      depart(line.instruction);
      // Padding follows a jump, and a call may never return.
      is_entered = line.instruction.goes_on() && (is_entered || !line.instruction.is_padding);
      follows_call_ =
          line.instruction.flow == arch::Flow::call || (follows_call_ && line.instruction.is_padding);
    }
    for (const auto& [offset, size] : read_) {
      if (written_.contains(offset)) slots_.variables[offset] = size;
    }
    slots_.looks_unoptimized = looks_unoptimized();
    return std::move(slots_);
  }

 private:
  using Offset = std::optional<std::int64_t>;

  // An optimizer also uses the frame, for what is volatile or when it has run out of registers. But it aligns
  // loops, tests them without a jump, and leaves an argument in a register while one is free.
  bool looks_unoptimized() const {
    constexpr std::size_t kMostLinesForUse = 8;  // It is about one in two.
    bool is_aligned = false, has_jump = false, is_short_of_registers = false;
    for (const auto& [address, instruction, starts_part] : code_.lines()) {
      is_aligned |= instruction.is_padding && instruction.size > 1;
      has_jump |= instruction.flow == arch::Flow::jump;
      for (const arch::Move& move : instruction.moves())
        is_short_of_registers |= move.subject == arch::kPreservedRegisters.back();
    }
    return slots_.frame_pointer && fetches_again_ && kMostLinesForUse * uses_ >= code_.lines().size() &&
           !is_aligned && !is_short_of_registers && (stores_argument_ || has_jump);
  }

  /// False where two ways to a line disagree.
  bool arrive(Address address, bool is_entered) {
    const auto [known, is_new] = sp_at_.try_emplace(address, is_entered ? sp_ : sp_in_body_);
    if (!is_new) in_registers_.clear();
    if (!is_new && is_entered && !follows_call_ && known->second != sp_) {
      if (!slots_.frame_pointer) return false;
      known->second.reset();
    }
    sp_ = known->second;
    return true;
  }

  void depart(const arch::Instruction& instruction) {
    if (instruction.flow == arch::Flow::next) return;
    in_registers_.clear();
    if (instruction.flow == arch::Flow::call) return;
    if (instruction.target) sp_at_.try_emplace(*instruction.target, sp_);
    // No arguments are pushed at a branch.
    if (instruction.flow == arch::Flow::branch && sp_in_body_)
      sp_in_body_ = sp_ ? std::min(sp_, sp_in_body_) : sp_;
  }

  Offset offset_of(int base) const {
    return base == arch::kStackPointer ? sp_ : base == arch::kFramePointer ? slots_.frame_pointer : Offset();
  }

  bool visit(const arch::Instruction& instruction, arch::AddressUse use) {
    if (instruction.flow == arch::Flow::leave || instruction.flow == arch::Flow::computed_jump) {
      if (sp_ && sp_in_body_ && instruction.flow == arch::Flow::computed_jump)
        sp_in_body_ = std::min(sp_, sp_in_body_);
      return true;
    }
    Offset next_sp = (instruction.spoiled & arch::bit_of(arch::kStackPointer)) != 0 ? Offset() : sp_;
    bool only_moves_frame = !next_sp && sp_;
    for (const arch::Move& move : instruction.moves()) {
      const Offset base = offset_of(move.base);
      const Offset place = base ? Offset(*base + move.offset) : base;
      if (move.kind == arch::Move::Kind::store) {
        if (move.subject == arch::kFramePointer && !slots_.frame_pointer) frame_record_ = place;
        stores_argument_ |=
            uses_ == 0 && move.base == arch::kFramePointer && move.subject == arch::kSyscallArguments[0];
      } else if (move.subject == arch::kStackPointer) {
        const bool follows_own_move = move.base == arch::kStackPointer && next_sp;
        next_sp = move.kind != arch::Move::Kind::copy ? Offset()
                  : follows_own_move                  ? *next_sp + move.offset
                                                      : place;
        only_moves_frame = instruction.move_count == 1;
      } else if (move.kind == arch::Move::Kind::copy && place) {
        const bool sets_frame_pointer = move.subject == arch::kFramePointer && place == frame_record_;
        if (sets_frame_pointer) slots_.frame_pointer = place;
        if (!sets_frame_pointer) slots_.addressed.insert(*place);
        only_moves_frame = true;
      }
    }
    if (!only_moves_frame && !note(use)) return false;
    sp_ = next_sp;
    if (instruction.flow == arch::Flow::call && sp_ && sp_in_body_ == kAtEntry) sp_in_body_ = sp_;
    return true;
  }

  bool note(const arch::AddressUse& use) {
    for (const int pointer : {arch::kStackPointer, arch::kFramePointer}) {
      // Any address in the frame could be worked out from it.
      if ((use.values & arch::bit_of(pointer)) != 0 && offset_of(pointer)) return false;
    }
    const Offset base = offset_of(use.base);
    if (!base) return true;
    const std::int64_t offset = *base + use.offset;
    if (use.size == 0) {
      slots_.addressed.insert(offset);
    } else if (offset < 0) {
      ++uses_;
      fetches_again_ |= !in_registers_.insert(offset).second && use.reads;
      if (use.reads) read_[offset] = std::max(read_[offset], use.size);
      if (use.writes) written_.insert(offset);
    }
    return true;
  }

  static constexpr std::int64_t kAtEntry = -static_cast<std::int64_t>(arch::kPushedByCall);

  const ElfFile& elf_;
  const FunctionCode& code_;
  FrameSlots slots_;

  Offset sp_ = kAtEntry;          // Unknown once the frame is realigned, or has grown by alloca.
  Offset sp_in_body_ = kAtEntry;  // For a line that no earlier one leads to.
  Offset frame_record_;
  std::unordered_map<Address, Offset> sp_at_;
  bool follows_call_ = false;

  std::map<std::int64_t, std::uint32_t> read_;
  std::set<std::int64_t> written_;
  std::set<std::int64_t> in_registers_;
  std::size_t uses_ = 0;
  bool fetches_again_ = false;
  bool stores_argument_ = false;
};

}  // namespace

std::optional<FrameSlots> find_frame_slots(const ElfFile& elf, const FunctionCode& code) {
  return SlotFinder(elf, code).run();
}

}  // namespace stackshot
