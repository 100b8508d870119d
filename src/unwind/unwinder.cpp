#include "stackshot/unwind/unwinder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/arch/signal_frame.hpp"
#include "stackshot/arch/stub.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/unwind/leaf_callers.hpp"
#include "stackshot/unwind/module_frames.hpp"
#include "stackshot/unwind/special_frames.hpp"

namespace stackshot {
namespace {

/// The stack pointer falls only when a walk leaves an alternate signal stack. This bounds a damaged one.
constexpr int kMostStackSwitches = 4;

/// Where a call through a bad pointer leads.
std::shared_ptr<CodeRegion> region_of_no_code() {
  static const auto module = std::make_shared<const LoadedModule>(LoadedModule{"[no code]"});
  return std::make_shared<CodeRegion>(CodeRegion{.placed = {module}, .last_seen = Time::max()});
}

/// Whether decoding from a function's start lands on an address.
bool starts_instruction(const MachineCode& code, Address function, Address address) {
  Address at = function;
  while (at < address) at += code.at(at).value_or(arch::Instruction{.size = 1}).size;
  return at == address;
}

bool is_at_return(const FrameInModule& frame) {
  constexpr int kLongestReturn = 2;  // A longer way to leave is a stub's jump, which may follow a push.
  const auto instruction = frame.is_call ? std::nullopt : frame.code.at(frame.address);
  return instruction && instruction->flow == arch::Flow::leave && instruction->size <= kLongestReturn;
}

class Walker {
 public:
  Walker(Unwinder& unwinder, const Snapshot& snapshot, AddressSpace& space, Address initial_sp)
      : unwinder_(unwinder),
        snapshot_(snapshot),
        space_(space),
        initial_sp_(initial_sp),
        live_code_(space.process()) {}

  Walk run() && {
    for (std::optional registers = snapshot_.registers; registers;) {
      walk_.outermost_sp = registers->sp();
      registers = visit(*registers);
    }
    walk_.registers.resize(walk_.stack.frames.size());
    return std::move(walk_);
  }

 private:
  using Caller = std::optional<arch::Registers>;

  struct Place {
    const CodeRegion* region = nullptr;
    ModuleFrames* frames = nullptr;
  };

  /// Adds the frame with these registers, and gives its caller's. Nothing ends the walk.
  Caller visit(const arch::Registers& registers) {
    // Our stub stands in for the program's own call.
    if (const auto stub =
            is_call_ ? std::nullopt : arch::stub_frame_of(registers, snapshot_.from(registers.sp())))
      return arch::after_stub(*stub, {}, 0).all();
    if (walk_.stack.frames.size() == kMostFrames)
      return cut(fmt::format("deeper than {} frames", kMostFrames));
    const Place place = place_of(registers.pc() - (is_call_ ? 1 : 0));
    if (place.region == nullptr)
      return is_call_ ? step_again("a return address leads to no code, after {}") : leave_no_code(registers);
    const MachineCode code = code_of(place);
    const Address pc = registers.pc() - place.region->placed.bias;
    if (arch::is_signal_trampoline(code.from(pc - arch::kTrampolineReach))) {
      is_call_ = false;
      add_frame(place, registers);
      return leave_handler(registers);
    }
    if (code.from(pc - (is_call_ ? 1 : 0)).empty()) {
      add_frame(place, registers);
      return cut("the code cannot be read in {}");
    }
    if (is_call_ && !code.call_ending_at(pc)) {
      if (!is_planted(place, registers)) return step_again("a return address follows no call, after {}");
      is_call_ = false;
      add_frame(place, registers);
      return std::nullopt;
    }
    add_frame(place, registers);
    // A call that pushes nothing leaves the first function with the stack pointer of the entry.
    if (registers.sp() == initial_sp_ && (is_call_ || !arch::kHasLinkRegister)) return reach_entry();

    const Caller caller = step(last_frame());
    // Only a frame that has yet to call anything can keep its return address in a register, as vfork does.
    if (caller && caller->sp() < registers.sp() + (is_call_ ? 1 : 0))
      return cut("the stack is damaged in {}");
    is_call_ = true;
    return caller;
  }

  Caller step(const FrameInModule& frame) {
    FrameTable* table = last_place_.frames->table();
    if (table == nullptr) return guess(frame, "no unwind table in {}");
    if (is_entering_handler(frame, *table)) return cut("an exception is just entering its handler in {}");
    if (is_changing_stacks(frame, *table)) return cut("the thread is just changing stacks in {}");
    // A table may still place a popped register in the red zone, which a perf event does not copy.
    if (snapshot_.care == Snapshot::Care::glimpsed && is_at_return(frame))
      return step_out_of_bare_frame(frame.registers, 0, snapshot_);
    // On Arm the entry for the parent's side of a clone also covers the child's first steps.
    if (arch::kHasLinkRegister && is_new_thread(frame)) return std::nullopt;
    Step step = table->step(frame.address, frame.registers, snapshot_);
    if (step.kind == Step::Kind::no_entry) {
      if (is_new_thread(frame)) return std::nullopt;
      if (const Caller caller = step_out_of_stub(frame)) return caller;
      const GoRuntime* go = last_place_.frames->go();
      const auto call = go != nullptr && frame.is_call ? go->call_at(frame.address) : GoRuntime::Call::plain;
      if (call == GoRuntime::Call::starts_stack) return std::nullopt;
      if (call == GoRuntime::Call::switches_stack) return cut("Go's runtime has switched stacks in {}");
      table = last_place_.frames->debug_table();
      if (table != nullptr) step = table->step(frame.address, frame.registers, snapshot_);
      if (go != nullptr) step.caller = {step.caller.pc(), step.caller.sp()};
    }
    switch (step.kind) {
      case Step::Kind::stepped:
        return step.caller;
      case Step::Kind::outermost:
        return std::nullopt;
      case Step::Kind::no_entry:
        return last_place_.frames->inference().is_entry(frame) ? reach_entry()
                                                               : guess(frame, "no unwind table in {}");
      case Step::Kind::needs_register:
        return step.register_needed == arch::kReturnRegister ? step_without_link(frame, *table)
                                                             : step_with_implied_registers(frame, *table);
      case Step::Kind::needs_memory:
        return lack_memory(step.memory_needed);
      case Step::Kind::damaged:
        break;
    }
    return step_again("the stack or the unwind table is damaged in {}");
  }

  Caller step_with_implied_registers(const FrameInModule& frame, FrameTable& table) {
    walk_.lacked_register = true;
    const std::string reason = snapshot_.waiting ? "a waiting thread's frame pointer is unknown in {}"
                                                 : "a frame pointer is unknown in {}";
    const auto function = table.function_at(frame.address);
    if (!function) return cut(reason);
    walk_.registers.back() = last_place_.frames->inference().recover_registers(frame, *function);
    const Step step = table.step(frame.address, walk_.registers.back(), snapshot_);
    if (step.kind == Step::Kind::needs_memory) walk_.lacked_memory = step.memory_needed;
    return step.kind == Step::Kind::stepped && is_return_address(step.caller) ? infer(step.caller, reason)
                                                                              : cut(reason);
  }

  /// The table says that the return address is still in the link register, which is unknown.
  Caller step_without_link(const FrameInModule& frame, FrameTable& table) {
    if (frame.is_call) return step_past_stale_link(frame, table);
    walk_.lacked_register = true;
    const std::string reason = "a waiting thread's link register is unknown in {}";
    const Caller caller = find_caller_of_leaf(frame, last_place_.region->placed, space_, unwinder_);
    return caller ? infer(*caller, reason) : cut(reason);
  }

  /// That is untrue of a function that has made a call. If the call is over, the same table has just made the
  /// function its own caller.
  Caller step_past_stale_link(const FrameInModule& frame, FrameTable& table) {
    auto& frames = walk_.stack.frames;
    const RawFrame& inner = frames[frames.size() - 2];
    if (!inner.is_call && inner.module == frames.back().module &&
        table.function_at(inner.address) == table.function_at(frame.address)) {
      frames.pop_back();
      walk_.registers.pop_back();
    }
    return step_again("the unwind table is wrong in {}");
  }

  Caller guess(const FrameInModule& frame, const std::string& reason, const std::string& reason_if_cut = "") {
    // Code that has neither a file nor a name may be other code by the next walk.
    Inference passing;
    const LoadedModule& module = *last_place_.region->placed.module;
    Inference& inference = module.elf || !module.function.empty() ? last_place_.frames->inference() : passing;
    const Guess guess =
        inference.find_caller(frame, [&](const auto& caller) { return is_return_address(caller); });
    // Arm's kernel builds its vDSO with no table. That is a few plain functions, whose code leaves no doubt.
    if (guess.caller && arch::kHasLinkRegister && module.path == "[vdso]") return guess.caller;
    if (guess.caller) return infer(*guess.caller, reason);
    walk_.lacked_memory = guess.lacked_memory;
    walk_.lacked_register |= !frame.registers.get(arch::kFramePointer);
    return cut(reason_if_cut.empty() ? reason : reason_if_cut);
  }

  /// The last frame's table led astray. Assembly often has an entry that does not follow its pushes.
  Caller step_again(const std::string& fault) {
    // A search tries many stale starts, and to follow an interpreter's code takes a third of a second.
    if (snapshot_.care == Snapshot::Care::searched) return cut(fault);
    return guess(last_frame(), "the unwind table is wrong in {}", fault);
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

  /// A call through a bad pointer has run nothing, so its return address is as the call left it.
  Caller leave_no_code(const arch::Registers& registers) {
    const Caller caller = step_out_of_bare_frame(registers, 0, snapshot_);
    const bool follows_call = caller && is_return_address(*caller);
    // More often the code is only newer than our list of mappings.
    if (follows_call && space_.refreshed() < snapshot_.taken) space_.refresh();
    if (!follows_call || space_.refreshed() < snapshot_.taken || space_.code_changed() > snapshot_.taken)
      return cut("the thread is outside any code");
    walk_.regions.push_back(region_of_no_code());
    add_frame({walk_.regions.back().get()}, registers);
    is_call_ = true;
    return infer(*caller, "a call led outside any code");
  }

  /// The C library's call of main or of a thread's function is the same in every stack. So a last step that
  /// lands on the entry leaves nothing in doubt, although some C libraries have no table for it.
  Caller reach_entry() {
    const auto& frames = walk_.stack.frames;
    if (frames_before_guess_ == frames.size() - 1 && frames[frames.size() - 2].is_call) {
      walk_.stack.end = StackEnd::complete;
      walk_.stack.reason.clear();
    }
    return std::nullopt;
  }

  bool is_return_address(const arch::Registers& caller) {
    const Place place = place_of(caller.pc() - 1);
    if (place.region == nullptr) return false;
    const MachineCode code = code_of(place);
    const Address pc = caller.pc() - place.region->placed.bias;
    return code.call_ending_at(pc) || arch::is_signal_trampoline(code.from(pc - arch::kTrampolineReach));
  }

  /// The first function of a fiber returns to code that never called it.
  bool is_planted(const Place& place, const arch::Registers& registers) {
    const Address pc = registers.pc() - place.region->placed.bias;
    const auto is_outermost = [&](FrameTable* table) {
      return table != nullptr && table->step(pc, registers, snapshot_).kind == Step::Kind::outermost;
    };
    FrameTable* table = place.frames->table();
    if (table == nullptr) return false;
    const MachineCode code = code_of(place);
    const auto function = table->function_at(pc);
    if (function && !starts_instruction(code, function->start, pc)) return false;
    return is_outermost(table) || place.frames->inference().is_fiber_exit(code, pc, function) ||
           is_outermost(place.frames->debug_table());
  }

  Place place_of(Address address) {
    // Code with no file can have named parts inside it.
    const CodeRegion* last = last_place_.region;
    if (last != nullptr && last->placed.module->elf && last->mapping.range.contains(address))
      return last_place_;
    const auto region = space_.region_at(address, snapshot_.taken);
    if (!region) return {};
    if (std::ranges::find(walk_.regions, region) == walk_.regions.end()) walk_.regions.push_back(region);
    return {region.get(), &unwinder_.frames_of(region->placed.module)};
  }

  MachineCode code_of(const Place& place) { return {place.region->placed, live_code_}; }

  void add_frame(const Place& place, const arch::Registers& registers) {
    const auto& [module, bias] = place.region->placed;
    // A return address belongs to the next statement, or after a noreturn call to the next function.
    walk_.stack.frames.push_back({module.get(), registers.pc() - bias - (is_call_ ? 1 : 0), is_call_});
    walk_.registers.push_back(registers);
    if (auto& modules = walk_.stack.modules; std::ranges::find(modules, module) == modules.end())
      modules.push_back(module);
    last_place_ = place;
  }

  FrameInModule last_frame() {
    const RawFrame& frame = walk_.stack.frames.back();
    return {code_of(last_place_), frame.address, walk_.registers.back(), frame.is_call, snapshot_};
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

  Caller infer(const arch::Registers& caller, const std::string& reason) {
    if (!frames_before_guess_) {
      frames_before_guess_ = walk_.stack.frames.size();
      mark(StackEnd::inferred, reason);
    }
    return caller;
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
  LiveCode live_code_;

  Walk walk_;
  Place last_place_;
  bool is_call_ = false;
  int stack_switches_ = 0;
  std::optional<std::size_t> frames_before_guess_;
};

}  // namespace

Walk Unwinder::walk(const Snapshot& snapshot, AddressSpace& space, Address initial_sp) {
  return Walker(*this, snapshot, space, initial_sp).run();
}

ModuleFrames& Unwinder::frames_of(const std::shared_ptr<const LoadedModule>& module) {
  if (const auto known = frames_.find(module); known != frames_.end()) return *known->second;
  std::erase_if(frames_, [](const auto& entry) { return entry.first.expired(); });
  return *(frames_[module] = std::make_shared<ModuleFrames>(*module, options_));
}

}  // namespace stackshot
