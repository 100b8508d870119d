#pragma once

// One function's instructions, read from first to last.

#include <functional>
#include <vector>

#include "stackshot/arch/instruction.hpp"
#include "stackshot/unwind/frame_table.hpp"

namespace stackshot {

class FunctionCode {
 public:
  struct Line {
    Address address = 0;
    arch::Instruction instruction;
    bool starts_part = false;
  };

  /// The function around an address, and the parts that a compiler has moved out of it. Nothing where the
  /// table has no entry, or some of it cannot be decoded, or it is too large.
  static std::optional<FunctionCode> read(const ElfFile& elf, FrameTable& table, Address address);

  /// The first part's come first.
  const std::vector<Line>& lines() const { return lines_; }
  std::optional<std::size_t> index_of(Address address) const;

  /// Whether there may be a way from the call at an address back to it on which every decision is taken at
  /// an address that `may_decide`.
  bool may_loop_around(Address call, const std::function<bool(Address)>& may_decide) const;

 private:
  struct Part {
    AddressRange range;
    std::size_t first = 0;
    std::size_t end = 0;
  };

  bool add_part(const ElfFile& elf, AddressRange range);
  /// Marks what the lines in `pending` lead to. A call or a computed jump may also lead to any of `hidden`.
  void reach(std::vector<std::size_t> pending, std::vector<std::size_t> hidden,
             const std::function<bool(Address)>& may_decide, std::vector<bool>& is_reached) const;
  /// The lines that no instruction leads to: handlers of exceptions, and the cases of a switch.
  std::vector<std::size_t> hidden_entries() const;

  std::vector<Line> lines_;
  std::vector<Part> parts_;
};

/// The registers that some instruction in a range changes. All, where that is unknown.
arch::RegisterSet registers_written(const ElfFile& elf, AddressRange range);

}  // namespace stackshot
