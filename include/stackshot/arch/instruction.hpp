#pragma once

// Instructions, reduced to what matters for finding a caller and said in terms that suit any architecture.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

/// A move of one whole register. Registers go by their DWARF numbers.
struct Move {
  enum class Kind : std::uint8_t {
    copy,      // subject = base + offset
    load,      // subject = memory[base + offset]
    store,     // memory[base + offset] = subject
    set,       // subject = offset
    add,       // subject += base
    subtract,  // subject -= base
  };

  Kind kind = Kind::copy;
  std::uint8_t subject = 0;
  std::uint8_t base = 0;
  std::int32_t offset = 0;
};

enum class Flow : std::uint8_t {
  next,
  branch,         // To its target, or on.
  jump,           // To its target.
  call,           // Described as seen once it has returned.
  leave,          // A return, or a jump that can only be to another function. Its moves are a return's.
  computed_jump,  // A switch, or else a jump to another function. Its moves are a return's too.
  halt,
};

struct Instruction {
  std::optional<Address> target;
  std::array<Move, 3> all_moves;
  RegisterSet spoiled = 0;  // Each of these gets some other value, after the moves.
  std::uint8_t move_count = 0;
  std::uint8_t size = 0;
  Flow flow = Flow::next;
  bool is_padding = false;
  bool is_syscall = false;
  bool clears_frame_pointer = false;

  std::span<const Move> moves() const { return {all_moves.data(), move_count}; }
  bool goes_on() const { return flow == Flow::next || flow == Flow::branch || flow == Flow::call; }
};

/// The instruction that `code`, which lies at `address`, starts with.
std::optional<Instruction> decode(std::string_view code, Address address);

/// What a call does before its function's first instruction, where the program counter is the return address.
Instruction entering_function();
/// What undoes that, for a function that has done nothing.
Instruction leaving_function();
/// The same for a function that keeps a frame record at its frame pointer.
Instruction leaving_frame_record();

/// Whether two copies of some code differ at most in the addresses that they hold, which a JIT may patch.
bool is_same_but_for_addresses(std::string_view code, std::string_view other);

}  // namespace stackshot::arch
