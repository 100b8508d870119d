#include "stackshot/unwind/leaf_callers.hpp"

#include <algorithm>
#include <set>

#include "stackshot/unwind/module_frames.hpp"

namespace stackshot {
namespace {

/// Tries the calls of one function against one stack.
class LeafSearch {
 public:
  LeafSearch(const Snapshot& snapshot, AddressSpace& space, Unwinder& unwinder)
      : snapshot_(snapshot), space_(space), unwinder_(unwinder) {}

  /// The return addresses of the direct calls in all of the process's files.
  std::set<Address> calls_of(const PlacedModule& placed, Address function) {
    CallSites& own = unwinder_.frames_of(placed.module).call_sites();
    const CallSites::Ways& ways = own.to(function);
    std::set<Address> returns;
    for (const Address one : ways.returns) returns.insert(placed.bias + one);
    for (const Address entry : ways.entries) {
      for (const std::string_view name : own.names_of(entry)) add_calls_of_import(name, returns);
    }
    return returns;
  }

  /// Whether the stack holds the frame of the function that these registers return to.
  bool fits(const arch::Registers& registers) {
    const auto frame = frame_at(registers);
    if (!frame) return false;
    Step step = frame->frames->table()->step(frame->in_module.address, registers, snapshot_);
    if (step.kind == Step::Kind::needs_register)
      step = frame->frames->table()->step(frame->in_module.address, implied(*frame), snapshot_);
    if (step.kind != Step::Kind::stepped) return false;

    // A frame of another size has the same return address at its start, but puts the next frame elsewhere.
    const auto saved = step.caller.get(arch::kFramePointer);
    step.caller.set(arch::kFramePointer, std::nullopt);
    const auto outer = frame_at(step.caller);
    if (!outer) return false;
    const auto call = outer->in_module.code.call_ending_at(outer->in_module.address + 1);
    if (!call || (call->target && !leads_to(*outer, *call->target, *frame))) return false;
    const auto expected = implied(*outer).get(arch::kFramePointer);
    return saved && expected ? saved == expected : call->target.has_value();
  }

 private:
  struct Frame {
    PlacedModule placed;
    ModuleFrames* frames;
    AddressRange function;
    FrameInModule in_module;
  };

  void add_calls_of_import(std::string_view name, std::set<Address>& returns) {
    for (const Mapping& mapping : space_.layout().mappings) {
      const auto region =
          mapping.inode != 0 ? space_.region_at(mapping.range.start, snapshot_.taken) : nullptr;
      const ElfFile* elf = region ? region->placed.module->elf.get() : nullptr;
      if (elf == nullptr || !CallSites::may_import(*elf, name)) continue;
      for (const Address one :
           unwinder_.frames_of(region->placed.module).call_sites().to_import(name).returns)
        returns.insert(region->placed.bias + one);
    }
  }

  std::optional<Frame> frame_at(const arch::Registers& registers) {
    const auto region = space_.region_at(registers.pc() - 1, snapshot_.taken);
    if (!region || !region->placed.module->elf) return std::nullopt;
    const PlacedModule& placed = region->placed;
    ModuleFrames& frames = unwinder_.frames_of(placed.module);
    const Address address = registers.pc() - 1 - placed.bias;
    const auto function = frames.table()->function_at(address);
    if (!function) return std::nullopt;
    return Frame{
        placed, &frames, *function, {MachineCode(*placed.module->elf), address, registers, true, snapshot_}};
  }

  static arch::Registers implied(const Frame& frame) {
    return frame.frames->inference().recover_registers(frame.in_module, frame.function);
  }

  static bool leads_to(const Frame& outer, Address target, const Frame& called) {
    const bool is_own = outer.placed.module == called.placed.module;
    if (is_own && target == called.function.start) return true;
    CallSites& sites = called.frames->call_sites();
    const std::string_view imported = plt_target(*outer.placed.module->elf, target);
    return std::ranges::any_of(sites.to(called.function.start).entries, [&](Address entry) {
      return imported.empty() ? is_own && entry == target
                              : std::ranges::count(sites.names_of(entry), imported) > 0;
    });
  }

  const Snapshot& snapshot_;
  AddressSpace& space_;
  Unwinder& unwinder_;
};

}  // namespace

std::optional<arch::Registers> find_caller_of_leaf(const FrameInModule& leaf, const PlacedModule& placed,
                                                   AddressSpace& space, Unwinder& unwinder) {
  // The table gives the caller's other registers for any return address.
  constexpr Address kAnyAddress = 1;
  FrameTable& table = *unwinder.frames_of(placed.module).table();
  arch::Registers registers = leaf.registers;
  registers.set(arch::kReturnRegister, kAnyAddress);
  Step step = table.step(leaf.address, registers, leaf.snapshot);
  const auto function = table.function_at(leaf.address);
  if (step.kind != Step::Kind::stepped || !function) return std::nullopt;

  LeafSearch search(leaf.snapshot, space, unwinder);
  std::optional<arch::Registers> found;
  for (const Address candidate : search.calls_of(placed, function->start)) {
    step.caller.set(arch::kProgramCounter, candidate);
    if (!search.fits(step.caller)) continue;
    if (found) return std::nullopt;
    found = step.caller;
  }
  return found;
}

}  // namespace stackshot
