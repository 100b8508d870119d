#include "stackshot/symbols/code_reader.hpp"

#include <algorithm>
#include <set>

#include "stackshot/knowledge/builds.hpp"
#include "stackshot/symbols/module_symbols.hpp"
#include "stackshot/unwind/machine_code.hpp"

namespace stackshot {

bool CodeReader::is_own_change(Address call, const FrameChange& change) {
  const auto [slots, is_new] = own_slots_.try_emplace(call);
  if (is_new) slots->second = own_slots(call);
  return std::ranges::any_of(slots->second,
                             [&](const auto& slot) { return change.touches(slot.first, slot.second); });
}

// Above an address that is taken, only debug information tells a variable from a member of that object.
CodeReader::Slots CodeReader::own_slots(Address call) {
  const auto code = FunctionCode::read(elf_, symbols_.frame_table(), call);
  const auto slots = code ? find_frame_slots(elf_, *code) : std::nullopt;
  if (!slots) return {};
  DebugInfo* dwarf = symbols_.debug_info();
  const Slots scalars = dwarf != nullptr ? dwarf->scalars_at(call, slots->frame_pointer) : Slots();
  Slots own;
  for (const auto& [offset, size] : slots->variables) {
    const auto scalar = scalars.find(offset);
    const auto addressed = slots->addressed.lower_bound(offset);
    const bool is_addressed = addressed != slots->addressed.end() && *addressed < offset + size;
    if (slots->is_out_of_reach(offset, size) ||
        (scalar != scalars.end() && scalar->second >= size && !is_addressed))
      own[offset] = size;
  }
  return own;
}

std::uint32_t CodeReader::functions_outside_loops(Address call) {
  const auto [count, is_new] = outside_loops_.try_emplace(call);
  if (is_new) count->second = count_outside_loops(call);
  return count->second;
}

// A compiler moves instructions in and out of an inlined function's ranges, but a loop's test stays.
std::uint32_t CodeReader::count_outside_loops(Address call) {
  const auto code = FunctionCode::read(elf_, symbols_.frame_table(), call);
  if (!code) return 0;
  if (!code->may_loop_around(call, [](Address) { return true; })) return CodeTraits::kNoLoop;
  DebugInfo* dwarf = symbols_.debug_info();
  if (dwarf == nullptr) return 0;
  std::uint32_t count = 0;
  for (const std::vector<AddressRange>& ranges : dwarf->inlined_ranges_at(call)) {
    const auto is_inside = [&](Address address) {
      return std::ranges::any_of(ranges, [&](AddressRange range) { return range.contains(address); });
    };
    if (code->may_loop_around(call, is_inside)) break;
    ++count;
  }
  return count;
}

const std::string& CodeReader::slow_options(Address address) {
  const Address function = symbols_.frame_table().function_at(address).value_or(AddressRange{address}).start;
  const auto [options, is_new] = options_.try_emplace(function);
  if (!is_new) return options->second;
  DebugInfo* dwarf = symbols_.debug_info();
  const auto stated = slow_options_stated(dwarf != nullptr ? dwarf->producer_at(address) : "");
  return options->second = stated ? *stated : options_shown_by_code(function);
}

bool CodeReader::has_bytes(std::string_view section, std::string_view bytes) const {
  const Section* found = elf_.section(section);
  return found != nullptr && found->bytes.find(bytes) != std::string_view::npos;
}

bool CodeReader::sets_frame_pointer(Address function) const {
  constexpr int kInstructions = 3;  // A mark for indirect branches, a push and the move.
  const MachineCode code(elf_);
  for (int count = 0; count < kInstructions; ++count) {
    const auto instruction = code.at(function);
    if (!instruction) break;
    for (const arch::Move& move : instruction->moves()) {
      if (move.kind == arch::Move::Kind::copy && move.subject == arch::kFramePointer &&
          move.base == arch::kStackPointer)
        return true;
    }
    function += instruction->size;
  }
  return false;
}

std::string CodeReader::options_shown_by_code(Address address) {
  if (!has_coverage_) {
    has_coverage_ = elf_.section("__llvm_prf_cnts") != nullptr ||
                    std::ranges::any_of(kCoverageFunctions, [&](std::string_view name) {
                      return symbols_.symbol_table().named(name) != nullptr;
                    });
    may_have_checks_ = std::ranges::any_of(
        kCheckCalls, [&](const CheckCall& check) { return has_bytes(".dynstr", check.prefix); });
  }
  // Most functions need not be read.
  const auto code = *may_have_checks_ || sets_frame_pointer(address)
                        ? FunctionCode::read(elf_, symbols_.frame_table(), address)
                        : std::nullopt;
  std::set<std::string_view> options;
  if (*has_coverage_) options.insert(kCoverageOption);
  if (code) {
    if (const auto slots = find_frame_slots(elf_, *code); slots && slots->looks_unoptimized)
      options.insert(kUnoptimizedOption);
    std::set<Address> callees;
    for (const FunctionCode::Line& line : code->lines()) {
      if (*may_have_checks_ && line.instruction.flow == arch::Flow::call && line.instruction.target)
        callees.insert(*line.instruction.target);
    }
    for (const Address callee : callees) {
      const Symbol* symbol = symbols_.symbol_table().find(callee);
      const std::string_view name = symbol != nullptr ? symbol->name : plt_target(elf_, callee);
      for (const CheckCall& check : kCheckCalls) {
        if (name.starts_with(check.prefix) && (check.message.empty() || has_bytes(".rodata", check.message)))
          options.insert(check.option);
      }
    }
  }
  return options_text(options);
}

void add_code_traits(Recording& recording, const std::function<CodeReader*(Id module)>& reader_of) {
  // To find a loop means to read the whole function, which a frame on fewer samples is not worth.
  constexpr std::size_t kLeastPercent = 1;
  constexpr std::size_t kFewestSamples = 3;
  std::vector<std::size_t> samples_of_stack(recording.stacks.size());
  for (const Sample& sample : recording.samples) ++samples_of_stack[sample.stack];
  std::vector<std::size_t> samples_of_frame(recording.frames.size());
  std::vector<bool> is_innermost(recording.frames.size());
  for (Id id = 0; id < recording.stacks.size(); ++id) {
    const std::vector<Id>& frames = recording.stacks[id].frames;
    for (const Id frame : frames) samples_of_frame[frame] += samples_of_stack[id];
    if (!frames.empty()) is_innermost[frames[0]] = true;
  }
  const std::size_t instants = recording.samples.empty() ? 0 : recording.samples.back().instant;
  const std::size_t enough = std::max(kFewestSamples, instants * kLeastPercent / 100);
  for (Id id = 0; id < recording.frames.size(); ++id) {
    const Frame& frame = recording.frames[id];
    const Function& function = recording.functions[frame.function];
    CodeReader* reader = frame.address != 0 ? reader_of(function.module) : nullptr;
    if (reader == nullptr) continue;
    auto& code = recording.modules[function.module].code;
    if (is_innermost[id] && !reader->slow_options(frame.address).empty())
      code[frame.address].slow_options = reader->slow_options(frame.address);
    if (!frame.is_call || frame.role != FrameRole::plain || samples_of_frame[id] < enough) continue;
    if (const std::uint32_t count = reader->functions_outside_loops(frame.address))
      code[frame.address].outside_loops = count;
  }
}

}  // namespace stackshot
