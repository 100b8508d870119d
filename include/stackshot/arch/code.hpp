#pragma once

// Code that is known by its bytes: calls, read backwards, and the fixed sequences of linkers and runtimes.

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

struct Call {
  std::optional<Address> target;  // Unknown for a call through a pointer.
};

/// The call instruction that `code`, which ends at `end`, ends in.
std::optional<Call> call_ending_at(std::string_view code, Address end);

struct Transfer {
  Address end = 0;  // Of the instruction.
  Address target = 0;
  bool is_call = false;
};

/// Visits each direct call and jump to afar in `code`, and any data that looks like one.
void for_each_transfer(std::string_view code, Address start,
                       const std::function<void(const Transfer&)>& visit);

/// The fixed addresses that `code` may read or write, among others.
std::vector<Address> addresses_in(std::string_view code, Address start);

enum class CloneSide { parent, child };

/// glibc leaves the few instructions after its clone call without an unwind entry, because they run on two
/// stacks. Which of those this thread is on, where its pc is there. `code` starts kCloneReach bytes before
/// the pc.
std::optional<CloneSide> side_of_clone(std::string_view code, const Registers& registers);

/// Where `code` has the jump that takes an exception to its handler, as __builtin_eh_return compiles.
std::optional<Address> find_jump_to_handler(std::string_view code);

/// Whether `code`, which ends at the pc, is in that part of a switch of ucontexts which has no true return
/// address.
bool is_between_contexts(std::string_view code);

/// The bytes pushed since the call, at an offset into a section of PLT stubs.
std::optional<Address> pushed_in_plt(std::string_view section, Address offset);

/// The GOT slot that the stub around an address jumps through. The section lies at `start`.
std::optional<Address> plt_slot(std::string_view section, Address start, Address address);

/// How a relocation that a JIT's debug information or unwind table can have is applied.
struct RelocationForm {
  std::size_t size = 0;
  bool is_relative = false;
};

std::optional<RelocationForm> relocation_form(std::uint32_t type);

}  // namespace stackshot::arch
