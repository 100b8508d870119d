#include "stackshot/sampler/callees.hpp"

#include <algorithm>

#include "stackshot/arch/perf_registers.hpp"
#include "stackshot/unwind/machine_code.hpp"
#include "stackshot/unwind/module_frames.hpp"

namespace stackshot {
namespace {

constexpr Address kLargestFunctionRead = Address{16} << 10;
constexpr std::size_t kMostJumpedTo = 16;

}  // namespace

std::optional<PlacedModule> Callees::placed_at(Address address) {
  const std::vector<Mapping>& mappings = space_->layout().mappings;
  const auto mapping =
      std::ranges::upper_bound(mappings, address, {}, [](const Mapping& one) { return one.range.end; });
  if (mapping == mappings.end() || !mapping->executable || mapping->inode == 0 ||
      !mapping->range.contains(address))
    return std::nullopt;
  // The walk that the sample comes from checks that the file is still as it was.
  const auto region = space_->region_at(address, space_->refreshed());
  const bool is_readable = region && region->placed.module->elf && region->placed.module->elf->is_intact();
  return is_readable ? std::optional(region->placed) : std::nullopt;
}

const LoadedModule* Callees::module_at(Address address) {
  return placed_at(address).value_or(PlacedModule()).module.get();
}

std::optional<AddressRange> Callees::range_at(const PlacedModule& placed, Address address) {
  return unwinder_->frames_of(placed.module).table()->function_at(address - placed.bias);
}

std::optional<Address> Callees::function_at(Address address) {
  const auto placed = placed_at(address);
  const auto range = placed ? range_at(*placed, address) : std::nullopt;
  return range ? std::optional(range->start + placed->bias) : std::nullopt;
}

Address Callees::past_stub(Address target) {
  const auto placed = placed_at(target);
  const Section* stubs = placed ? placed->module->elf->plt_at(target - placed->bias) : nullptr;
  if (stubs == nullptr) return target;
  const auto slot = arch::plt_slot(stubs->bytes, placed->bias + stubs->address, target);
  return slot ? space_->process().value<Address>(*slot).value_or(target) : target;
}

std::optional<Address> Callees::called_before(Address address) {
  const auto placed = placed_at(address - 1);
  if (!placed) return std::nullopt;
  const MachineCode code(*placed->module->elf);
  const auto call = code.call_ending_at(address - placed->bias);
  if (!call) return std::nullopt;
  if (call->target) return past_stub(*call->target + placed->bias);
  const std::string_view bytes = code.from(address - placed->bias - arch::kLongestCall);
  const auto slot = arch::slot_of_call(bytes.substr(0, arch::kLongestCall), address);
  // A variable may point elsewhere by now, but the dynamic linker's table does not.
  const Section* table = placed->module->elf->section(".got");
  const bool is_fixed =
      slot && table != nullptr && *slot - placed->bias - table->address < table->bytes.size();
  return is_fixed ? space_->process().value<Address>(*slot) : std::nullopt;
}

const Callees::Reach& Callees::reach_of(Address function) {
  if (std::exchange(known_as_of_, space_->code_changed()) != space_->code_changed()) reaches_.clear();
  const auto [known, is_new] = reaches_.try_emplace(function);
  if (is_new) add_function(function, known->second);
  return known->second;
}

void Callees::add_function(Address function, Reach& reach) {
  const auto placed = placed_at(function);
  const auto range = placed ? range_at(*placed, function) : std::nullopt;
  if (range && !reach.functions.insert(range->start + placed->bias).second) return;
  // A stub that is not bound yet may lead anywhere later.
  if (!range || range->end - range->start > kLargestFunctionRead || reach.functions.size() > kMostJumpedTo ||
      placed->module->elf->plt_at(range->start) != nullptr) {
    reach.is_open = true;
    return;
  }
  const MachineCode code(*placed->module->elf);
  for (Address at = range->start; at < range->end;) {
    const auto instruction = code.at(at);
    reach.is_open |= !instruction || instruction->flow == arch::Flow::computed_jump;
    if (!instruction) return;
    at += instruction->size;
    if (instruction->is_syscall) {
      const Address start = std::max(range->start, at - arch::kSyscallReach);
      const auto call = arch::syscall_ending(code.from(start).substr(0, at - start), {});
      reach.enters_kernel = true;
      reach.calls.insert(call ? std::optional(call->number) : std::nullopt);
    }
    if (instruction->flow != arch::Flow::call && instruction->target &&
        !range->contains(*instruction->target))
      add_function(past_stub(*instruction->target + placed->bias), reach);
  }
}

}  // namespace stackshot
