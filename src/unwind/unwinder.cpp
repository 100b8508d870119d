#include "stackshot/unwind/unwinder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/arch/code.hpp"
#include "stackshot/arch/signal_frame.hpp"
#include "stackshot/capture/stack_copier.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/unwind/inference.hpp"

namespace stackshot {
namespace {

/// The stack pointer falls only when a walk leaves an alternate signal stack. This bounds a damaged one.
constexpr int kMostStackSwitches = 4;

class Walker {
 public:
  Walker(Unwinder& unwinder, const Snapshot& snapshot, AddressSpace& space, Address initial_sp)
      : unwinder_(unwinder), snapshot_(snapshot), space_(space), initial_sp_(initial_sp) {}

  Walk run() && {
    for (std::optional registers = snapshot_.registers; registers;) {
      walk_.outermost_sp = registers->sp();
      walk_.registers.push_back(*registers);
      registers = visit(*registers);
    }
    walk_.registers.resize(walk_.stack.frames.size());
    return std::move(walk_);
  }

 private:
  using Caller = std::optional<arch::Registers>;

  /// Adds the frame with these registers, and gives its caller's. Nothing ends the walk.
  Caller visit(const arch::Registers& registers) {
    if (walk_.stack.frames.size() == kMostFrames)
      return cut(fmt::format("deeper than {} frames", kMostFrames));
    if (!enter_region(registers.pc() - (is_call_ ? 1 : 0))) {
      return cut(is_call_ ? "a return address leads to no code, after {}" : "the thread is outside any code");
    }
    const Address pc = registers.pc() - region_->placed.bias;
    const ElfFile* elf = region_->placed.module->elf.get();
    if (elf == nullptr) {
      add_frame(pc);
      return cut("no unwind table in {}");
    }
    if (arch::is_signal_trampoline(elf->loaded_from(pc - arch::kTrampolineReach))) {
      is_call_ = false;
      add_frame(pc);
      return leave_handler(registers);
    }
    if (is_call_ && !arch::call_ending_at(code_before(*elf, pc), pc)) {
      // A coroutine's first function returns to code that never called it.
      if (!arch::is_coroutine_exit(elf->loaded_from(pc)) &&
          table_->step(pc, registers, snapshot_).kind != Step::Kind::outermost) {
        return cut("a return address follows no call, after {}");
      }
      is_call_ = false;
      add_frame(pc);
      return std::nullopt;
    }
    const Address address = add_frame(pc);
    if (registers.sp() == initial_sp_) return std::nullopt;

    const Caller caller = step({*elf, *table_, region_->placed.bias, address, registers, is_call_});
    // Only a frame that has yet to call anything can keep its return address in a register, as vfork does.
    if (caller && caller->sp() < registers.sp() + (is_call_ ? 1 : 0))
      return cut("the stack is damaged in {}");
    is_call_ = true;
    return caller;
  }

  Caller step(const FrameInModule& frame) {
    if (is_entering_handler(frame)) return cut("an exception is just entering its handler in {}");
    if (is_changing_stacks(frame)) return cut("the thread is just changing stacks in {}");
    const Step step = table_->step(frame.address, frame.registers, snapshot_);
    switch (step.kind) {
      case Step::Kind::stepped:
        return step.caller;
      case Step::Kind::outermost:
        return std::nullopt;
      case Step::Kind::no_entry:
        if (is_new_thread(frame)) return std::nullopt;
        if (const Caller caller = step_out_of_stub(frame, snapshot_)) return caller;
        return infer(step_without_entry(frame, snapshot_), "no unwind table in {}");
      case Step::Kind::needs_register:
        walk_.lacked_register = true;
        return infer(
            step.register_needed == arch::kFramePointer ? step_by_prologue(frame, snapshot_) : std::nullopt,
            "a waiting thread's frame pointer is unknown in {}");
      case Step::Kind::needs_memory:
        return lack_memory(step.memory_needed);
      case Step::Kind::damaged:
        break;
    }
    return cut("the stack or the unwind table is damaged in {}");
  }

  Caller leave_handler(const arch::Registers& registers) {
    const std::string_view context = snapshot_.from(registers.sp());
    if (context.size() < arch::kSignalContextSize)
      return lack_memory(registers.sp() + arch::kSignalContextSize);
    const Caller interrupted = arch::interrupted_registers(context);
    if (!interrupted || (interrupted->sp() <= registers.sp() && ++stack_switches_ > kMostStackSwitches)) {
      return cut("a signal frame is damaged in {}");
    }
    return interrupted;
  }

  bool enter_region(Address address) {
    if (region_ && region_->mapping.range.contains(address)) return true;
    region_ = space_.region_at(address, snapshot_.taken);
    if (!region_) return false;
    table_ = unwinder_.table_of(region_->placed.module);
    if (std::ranges::find(walk_.regions, region_) == walk_.regions.end()) {
      walk_.regions.push_back(region_);
      walk_.stack.modules.push_back(region_->placed.module);
    }
    return true;
  }

  Address add_frame(Address pc) {
    // A return address belongs to the next statement, or after a noreturn call to the next function.
    const Address address = is_call_ ? pc - 1 : pc;
    walk_.stack.frames.push_back({region_->placed.module.get(), address, is_call_});
    return address;
  }

  /// A `reason` names the last frame's module with {}.
  void mark(StackEnd end, const std::string& reason) {
    const auto& frames = walk_.stack.frames;
    walk_.stack.end = end;
    walk_.stack.reason =
        fmt::format(fmt::runtime(reason), frames.empty() ? "" : base_name(frames.back().module->path));
  }

  Caller cut(const std::string& reason) {
    // A guess that leads nowhere was wrong, so the frames that rest on it go.
    if (frames_before_guess_) {
      walk_.stack.frames.resize(*frames_before_guess_);
      walk_.stack.end = StackEnd::cut;
    } else {
      mark(StackEnd::cut, reason);
    }
    return std::nullopt;
  }

  Caller infer(const Caller& guess, const std::string& reason) {
    if (!guess) return cut(reason);
    if (!frames_before_guess_) {
      frames_before_guess_ = walk_.stack.frames.size();
      mark(StackEnd::inferred, reason);
    }
    return guess;
  }

  Caller lack_memory(Address address) {
    walk_.lacked_memory = address;
    const bool too_large = std::ranges::any_of(snapshot_.stacks, [&](const MemoryCopy& stack) {
      return address >= stack.end() && address - stack.start >= kMostStackBytes && address < initial_sp_;
    });
    return cut(too_large
                   ? fmt::format("the stack is damaged or larger than {} MiB in {{}}", kMostStackBytes >> 20)
                   : "a frame lies outside the stack in {}");
  }

  Unwinder& unwinder_;
  const Snapshot& snapshot_;
  AddressSpace& space_;
  Address initial_sp_;

  Walk walk_;
  std::shared_ptr<CodeRegion> region_;
  FrameTable* table_ = nullptr;
  bool is_call_ = false;
  int stack_switches_ = 0;
  std::optional<std::size_t> frames_before_guess_;
};

}  // namespace

Walk Unwinder::walk(const Snapshot& snapshot, AddressSpace& space, Address initial_sp) {
  return Walker(*this, snapshot, space, initial_sp).run();
}

FrameTable* Unwinder::table_of(const std::shared_ptr<const LoadedModule>& module) {
  if (!module->elf) return nullptr;
  if (const auto known = tables_.find(module); known != tables_.end()) return known->second.get();
  std::erase_if(tables_, [](const auto& entry) { return entry.first.expired(); });
  return (tables_[module] = std::make_unique<FrameTable>(*module->elf)).get();
}

}  // namespace stackshot
