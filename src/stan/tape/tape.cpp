// Reads where a thread is on Stan's tape. The forward pass is at its end. The reverse pass keeps its index in
// a register that calls preserve, in a loop that is often inlined into code without debug information. So the
// loop and its register are learned: they are those that select an entry whose chain() the thread is running.

#include "stackshot/stan/tape.hpp"

#include <algorithm>
#include <set>

#include "look_budget.hpp"
#include "stackshot/arch/code.hpp"
#include "stackshot/stan/stan.hpp"
#include "stackshot/support/verbose.hpp"
#include "storage.hpp"

namespace stackshot {
namespace {

/// How far the loop's few instructions lie from its call.
constexpr Address kLoopReach = 20;
/// After so many proofs, a loop's register is trusted where chain() has left no frame.
constexpr unsigned kEnoughProofs = 3;

/// The copy from the pause where it has the bytes, else the process as it is now.
ReadMemory reader_of(const std::vector<MemoryCopy>& copies, ReadMemory otherwise) {
  return [&copies, otherwise = std::move(otherwise)](Address address, std::size_t size) {
    for (const MemoryCopy& copy : copies) {
      if (address >= copy.start && address <= copy.end() && size <= copy.end() - address)
        return copy.bytes.substr(address - copy.start, size);
    }
    return otherwise(address, size);
  };
}

std::optional<TapeStep> step_at(const Tapes& tapes, std::uint64_t index, const ReadMemory& read) {
  if (index >= tapes.size) return std::nullopt;
  const std::uint64_t start = tapes.start_of(index);
  const std::size_t ahead = index + 1 < tapes.size && tapes.start_of(index + 1) == start ? 2 : 1;
  TapeStep step{.point = tapes.point_at(index + ahead, start, read)};
  std::vector<TapeEntry>& entries = step.point.before;
  if (entries.size() < ahead) return std::nullopt;
  if (ahead == 2) step.next = entries[0];
  step.entry = entries[ahead - 1];
  entries.erase(entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(ahead));
  step.point.position -= ahead;
  return step;
}

class TapeReader : public Runtime {
 public:
  TapeReader(const ProcessView& process, PlacedModule placed, TapeStorage storage)
      : process_(process), placed_(std::move(placed)), storage_(storage), functions_(*placed_.module->elf) {}

  bool needs_copy(const Snapshot& snapshot) const override { return !snapshot.waiting; }

  /// A nested tape is overwritten within microseconds, so this takes all that read() is likely to ask for.
  void copy(pid_t /*tid*/, Snapshot& snapshot) override {
    const ReadMemory read = reader_of(snapshot.runtime_memory, [&](Address address, std::size_t size) {
      return snapshot.runtime_memory.emplace_back(MemoryCopy{address, process_.memory(address, size)}).bytes;
    });
    const auto tapes = storage_.tapes(snapshot, read);
    if (!tapes) return;
    ends_of(*tapes, read);
    for (const std::uint64_t index : likely_indexes(snapshot)) step_at(*tapes, index, read);
  }

  void read(pid_t tid, const Snapshot& snapshot, Walk& walk, Findings& findings) override {
    const ReadMemory copied = reader_of(snapshot.runtime_memory, [](Address, std::size_t) { return ""; });
    const auto is_here = [&](const RawFrame& frame) { return frame.module == placed_.module.get(); };
    const auto tapes =
        std::ranges::any_of(walk.stack.frames, is_here) ? storage_.tapes(snapshot, copied) : std::nullopt;
    differentiating_.erase(tid);
    // A tape grows by an entry every few nanoseconds, so only a still thread's says where it is.
    if (!tapes || !snapshot.was_still() || !placed_.module->elf->is_intact()) return;
    if (tapes->size > 0) differentiating_.insert(tid);

    TapeDetail detail = ends_of(*tapes, copied);
    const ReadMemory read = reader_of(snapshot.runtime_memory, [&](Address address, std::size_t size) {
      return process_.memory(address, size);
    });
    for (std::size_t level = 0; level < std::min(walk.stack.frames.size(), walk.registers.size()); ++level) {
      if (!is_here(walk.stack.frames[level])) continue;
      if (auto step = step_of_frame(*tapes, walk, level, read)) {
        step->loop = walk.stack.frames[level].address;
        name_classes({step->entry, step->next.value_or(step->entry)});
        name_classes(step->point.before);
        detail.steps.push_back(std::move(*step));
      }
    }
    for (const auto& end : {detail.end, detail.outer_end}) {
      if (end) name_classes(end->before);
    }
    detail.classes = classes_;
    findings.details.emplace_back(std::move(detail));
  }

  bool wants_look(pid_t tid) override { return looks_.allows(differentiating_.contains(tid), Clock::now()); }

 private:
  /// For each register, how often it has selected the entry that was running.
  using Proofs = std::map<int, unsigned>;

  static TapeDetail ends_of(const Tapes& tapes, const ReadMemory& read) {
    const std::uint64_t start = tapes.start_of(tapes.size);
    TapeDetail detail{.end = tapes.point_at(tapes.size, start, read)};
    // CmdStan nests the whole gradient too, in an empty tape.
    if (start > 0 || tapes.starts.size() > 1)
      detail.outer_end = tapes.point_at(start, start == 0 ? 0 : tapes.start_of(start - 1), read);
    return detail;
  }

  static bool is_near(Address address, Address loop) {
    return address + kLoopReach >= loop && address <= loop + kLoopReach;
  }

  /// Without a walk: a loop's index is still in its register, or among those that chain() has pushed.
  std::set<std::uint64_t> likely_indexes(const Snapshot& snapshot) const {
    std::set<std::uint64_t> indexes;
    const std::string_view stack = snapshot.from(snapshot.registers.sp());
    for (const auto& [loop, proofs] : loops_) {
      const Address return_address = placed_.bias + loop + 1;
      // A signature may fill the last two bytes.
      const std::size_t at = stack.find(
          {reinterpret_cast<const char*>(&return_address), arch::kHasLinkRegister ? kWord - 2 : kWord});
      const bool is_linked = arch::kHasLinkRegister &&
                             arch::without_signature(
                                 snapshot.registers.get(arch::kReturnRegister).value_or(0)) == return_address;
      if (at == std::string_view::npos && !is_linked && !is_near(snapshot.registers.pc(), return_address))
        continue;
      const int number = std::ranges::max_element(proofs, {}, &Proofs::value_type::second)->first;
      if (const auto index = snapshot.registers.get(number)) indexes.insert(*index);
      if (at == std::string_view::npos) continue;
      // Registers are pushed after a call's return address, but saved above a link register.
      for (std::size_t saved = 1; saved <= arch::kPreservedRegisters.size(); ++saved) {
        const std::size_t place = arch::kHasLinkRegister ? at + saved * kWord : at - saved * kWord;
        if (const auto index = value_at<std::uint64_t>(stack, place)) indexes.insert(*index);
      }
    }
    return indexes;
  }

  std::optional<TapeStep> step_of_frame(const Tapes& tapes, const Walk& walk, std::size_t level,
                                        const ReadMemory& read) {
    const RawFrame& frame = walk.stack.frames[level];
    const arch::Registers& registers = walk.registers[level];
    const RawFrame* callee = level > 0 && frame.is_call ? &walk.stack.frames[level - 1] : nullptr;
    if (callee != nullptr && callee->module == frame.module && calls_through_pointer(frame.address)) {
      for (const int number : arch::kPreservedRegisters) {
        const auto vtable = tapes.vtable_at(registers.get(number).value_or(tapes.size), read);
        if (vtable && is_in_chain(*vtable, callee->address) && ++loops_[frame.address][number] == 1)
          log_decision("Stan's tape: register {} may be the index of the loop at {:#x}", number,
                       frame.address);
      }
    }

    const auto loop = std::ranges::find_if(loops_, [&](const auto& known) {
      // In a library, the loop also calls __tls_get_addr, just before chain().
      return is_near(frame.address, known.first) && (!frame.is_call || frame.address <= known.first);
    });
    if (loop == loops_.end()) return std::nullopt;
    const unsigned most = std::ranges::max_element(loop->second, {}, &Proofs::value_type::second)->second;
    std::set<std::uint64_t> indexes;
    for (const auto& [number, proofs] : loop->second) {
      if (proofs == most) indexes.insert(registers.get(number).value_or(tapes.size));
    }
    auto step = indexes.size() == 1 ? step_at(tapes, *indexes.begin(), read) : std::nullopt;
    if (!step || (callee != nullptr && callee->module == frame.module &&
                  is_in_chain(step->entry.vtable, callee->address)))
      return step;
    // Another class's chain() shows that the tape was read too late.
    const bool is_contradicted = callee != nullptr && std::ranges::any_of(chains_, [&](const auto& chain) {
                                   return !chain.second.empty() && chain.second[0].contains(callee->address);
                                 });
    return !is_contradicted && (callee == nullptr || most >= kEnoughProofs) ? step : std::nullopt;
  }

  bool calls_through_pointer(Address call) const {
    const std::string_view code = placed_.module->elf->loaded_from(call + 1 - arch::kLongestCall);
    const auto decoded = arch::call_ending_at(code.substr(0, arch::kLongestCall), call + 1);
    return decoded && !decoded->target;
  }

  /// Whether an address is in a class's chain(), or in a function to which that jumps.
  bool is_in_chain(Address vtable, Address address) {
    if (!is_in_module(vtable)) return false;
    const auto [chain, is_new] = chains_.try_emplace(vtable);
    // chain() is the first virtual function.
    if (is_new) chain->second = code_of(process_.value<Address>(vtable).value_or(0) - placed_.bias);
    return std::ranges::any_of(chain->second, [&](AddressRange code) { return code.contains(address); });
  }

  std::vector<AddressRange> code_of(Address start) {
    const auto function = functions_.function_at(start);
    if (!function || function->start != start) return {};
    std::vector ranges = {*function};
    const std::string_view code = placed_.module->elf->loaded_from(start).substr(0, function->end - start);
    arch::for_each_transfer(code, start, [&](const arch::Transfer& jump) {
      const auto other = jump.is_call ? std::nullopt : functions_.function_at(jump.target);
      if (other && other->start == jump.target) ranges.push_back(*other);
    });
    return ranges;
  }

  bool is_in_module(Address address) const { return span_.contains(address - placed_.bias); }

  /// The word before a vtable points to the type_info, whose second word points to the name (Itanium C++ ABI,
  /// 2.5.2 and 2.9.5). A star before the name marks a type that is local to its file.
  void name_classes(const std::vector<TapeEntry>& entries) {
    for (const TapeEntry& entry : entries) {
      if (classes_->contains(entry.vtable) || !is_in_module(entry.vtable)) continue;
      const Address type = process_.value<Address>(entry.vtable - kWord).value_or(0);
      const Address name = process_.value<Address>(type + kWord).value_or(0);
      std::string_view text = ByteReader(placed_.module->elf->loaded_from(name - placed_.bias)).c_string();
      if (text.starts_with('*')) text.remove_prefix(1);
      // Earlier findings share the old table with the thread that names them.
      auto grown = std::make_shared<std::map<Address, std::string>>(*classes_);
      grown->emplace(entry.vtable, text);
      classes_ = std::move(grown);
    }
  }

  const ProcessView& process_;
  PlacedModule placed_;
  AddressRange span_ = placed_.module->elf->span();
  TapeStorage storage_;
  FrameTable functions_;
  std::map<Address, Proofs> loops_;                      // By the address of the call to chain().
  std::map<Address, std::vector<AddressRange>> chains_;  // By vtable; chain() itself first.
  std::shared_ptr<const std::map<Address, std::string>> classes_ =
      std::make_shared<std::map<Address, std::string>>();
  std::set<pid_t> differentiating_;  // The threads whose tape was last seen in use.
  LookBudget looks_;
};

}  // namespace

std::unique_ptr<Runtime> find_stan_tape(AddressSpace& space, const PlacedModule& module) {
  // With no lines to place the reverse pass on, the tape is not worth a longer pause.
  const ElfFile& elf = *module.module->elf;
  if (elf.section(".debug_line") == nullptr && elf.section(".gnu_debuglink") == nullptr) return nullptr;
  const auto storage = TapeStorage::find(module, space.process());
  if (!storage) return nullptr;
  log_decision("{} has Stan's tape", module.module->path);
  return std::make_unique<TapeReader>(space.process(), module, *storage);
}

}  // namespace stackshot
