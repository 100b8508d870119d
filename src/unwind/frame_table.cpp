#include "stackshot/unwind/frame_table.hpp"

#include <libunwind.h>

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "stackshot/arch/frame_rules.hpp"
#include "stackshot/unwind/debug_frame.hpp"
#include "stackshot/unwind/frame_index.hpp"

// Exported for libunwind-ptrace and perf, which both search tables of their own with it, but in no header.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                                  unw_proc_info_t*, int, void*);

namespace stackshot {
namespace {

// libunwind sees the module and its index at addresses that no stack can have.
constexpr Address kModuleBase = Address{1} << 62;
constexpr Address kIndexBase = Address{1} << 61;
/// A damaged table can hold an expression that loops. The largest real entries take a few thousand reads.
constexpr int kMostReads = 1'000'000;

/// Keeps a sampler that runs for weeks from growing.
constexpr std::size_t kMostRules = 1024;

unw_word_t padded_word(std::string_view bytes) {
  unw_word_t word = 0;
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof word), reinterpret_cast<char*>(&word));
  return word;
}

/// A step that depends on nothing but the stack pointer, as most do. Places count from that.
struct PlainRule {
  Address frame_size = 0;
  Address return_address = 0;
  std::array<std::optional<Address>, arch::kPreservedRegisters.size()> saved;  // Not set: left as it was.

  /// Nothing where libunwind would not take this step either.
  std::optional<arch::Registers> apply(const arch::Registers& registers, const Snapshot& snapshot) const {
    const auto word = [&](Address place) {
      return value_at<Address>(snapshot.from(registers.sp() + place), 0);
    };
    const Address pc = arch::without_signature(word(return_address).value_or(0));
    if (pc == 0) return std::nullopt;
    arch::Registers caller(pc, registers.sp() + frame_size);
    for (std::size_t at = 0; at < saved.size(); ++at) {
      const int number = arch::kPreservedRegisters[at];
      caller.set(number, saved[at] ? word(*saved[at]) : registers.get(number));
    }
    return caller;
  }
};

}  // namespace

struct FrameTable::State {
  const ElfFile& elf;
  Address base;  // A program with fixed addresses may have them in its table, so it stays where it is.
  AddressRange span;
  Address index_base = 0;
  std::string built_entries;  // They lie at the index's base, after the module.
  std::string built_rows;
  std::string_view rows;
  unw_addr_space_t space = nullptr;
  /// libunwind takes two system calls for each step, even from its cache.
  std::unordered_map<Address, PlainRule> rules;

  // The step in progress.
  struct {
    arch::Registers registers;
    const Snapshot* snapshot = nullptr;
    int reads = 0;
    std::vector<Address> stack_reads;
    std::vector<int> register_reads;  // Other than the two that every step reads.
    std::optional<Step> failure;
    MemoryCopy rules;  // These stand in for those of the entry.
  } current;

  explicit State(const ElfFile& file)
      : elf(file), base(elf.is_relocatable() ? kModuleBase - elf.span().start : 0), span(elf.span()) {
    unw_accessors_t all = accessors();
    space = unw_create_addr_space(&all, 0);
    if (space == nullptr) throw std::bad_alloc();
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
  }

  static State& of(void* argument) { return *static_cast<State*>(argument); }

  int fail(Step step) {
    if (!current.failure) current.failure = step;
    // Not UNW_ENOINFO, which would make libunwind guess by the frame pointer and call that a success.
    return -UNW_EINVAL;
  }

  int find_entry(unw_word_t address, unw_proc_info_t* entry, int need_rules) {
    unw_dyn_info_t index{};
    index.end_ip = UINT64_MAX;
    index.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    index.u.rti = {0, base + index_base, rows.size() / sizeof(unw_word_t), kIndexBase};
    const int result = UNW_OBJ(dwarf_search_unwind_table)(space, address, &index, entry, need_rules, this);
    if (result >= 0) return result;
    return fail({result == -UNW_ENOINFO ? Step::Kind::no_entry : Step::Kind::damaged});
  }

  int read(unw_word_t address, unw_word_t* value) {
    if (++current.reads > kMostReads) return fail({Step::Kind::damaged});
    const auto on_stack =
        current.snapshot != nullptr ? value_at<Address>(current.snapshot->from(address), 0) : std::nullopt;
    if (on_stack) {
      current.stack_reads.push_back(address);
      *value = *on_stack;
    } else if (address >= kIndexBase && address < kModuleBase) {
      *value = padded_word(slice(rows, address - kIndexBase));
    } else if (address - base - index_base < built_entries.size()) {
      *value = padded_word(slice(built_entries, address - base - index_base));
    } else if (span.contains(address - base)) {
      *value = word_in_module(address - base);
    } else {
      return fail({.kind = Step::Kind::needs_memory, .memory_needed = address});
    }
    for (unsigned at = 0; at < sizeof *value && !current.rules.bytes.empty(); ++at) {
      const Address offset = address + at - current.rules.start;
      if (offset < current.rules.bytes.size())
        reinterpret_cast<char*>(value)[at] = current.rules.bytes[offset];
    }
    return 0;
  }

  std::string_view bytes_from(Address address) const {
    return address - index_base < built_entries.size() ? slice(built_entries, address - index_base)
                                                       : elf.loaded_from(address);
  }

  void make_rules_portable(Address address) {
    const auto row = [&](std::size_t at) {
      return *value_at<FrameIndexRow>(rows, at * sizeof(FrameIndexRow));
    };
    std::size_t after = 0;
    for (std::size_t end = rows.size() / sizeof(FrameIndexRow); after < end;) {
      const std::size_t middle = (after + end) / 2;
      if (row(middle).function <= static_cast<std::int64_t>(address - index_base))
        after = middle + 1;
      else
        end = middle;
    }
    if (after == 0) return;
    const Address entry = index_base + static_cast<Address>(std::int64_t{row(after - 1).entry});
    const std::string_view rules = rules_of_entry(entry, [&](Address at) { return bytes_from(at); });
    if (rules.empty()) return;
    current.rules = {base + entry + static_cast<Address>(rules.data() - bytes_from(entry).data()),
                     arch::portable_frame_rules(rules)};
  }

  /// As unw_step. On Arm that answers any failure with the link register, and calls it a success.
  int step_by_table(unw_cursor_t& cursor, Address address) {
    if (!arch::kHasLinkRegister) return unw_step(&cursor);
    make_rules_portable(address);
    struct Row {
      Address address;
      std::vector<std::max_align_t> state;
    } row{base + address};
    const auto keep = [](void* wanted, void* state, std::size_t size, unw_word_t start, unw_word_t end) {
      Row& row = *static_cast<Row*>(wanted);
      if (row.address < start || row.address >= end) return 0;
      row.state.resize(size / sizeof(std::max_align_t) + 1);
      std::memcpy(row.state.data(), state, size);
      return -1;  // No further.
    };
    unw_reg_states_iterate(&cursor, keep, &row);
    if (row.state.empty()) return -UNW_EINVAL;
    const int result = unw_apply_reg_state(&cursor, row.state.data());
    unw_word_t pc = 0;
    return result > 0 && unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0 && pc == 0 ? 0 : result;
  }

  /// libunwind reads aligned words, which may start before a segment or end after it.
  unw_word_t word_in_module(Address address) const {
    for (unsigned skipped = 0; skipped < sizeof(unw_word_t); ++skipped) {
      const std::string_view bytes = elf.loaded_from(address + skipped);
      if (!bytes.empty()) return padded_word(bytes) << (8 * skipped);
    }
    return 0;
  }

  int read_register(int number, unw_word_t* value) {
    if (number != arch::kStackPointer && number != arch::kProgramCounter)
      current.register_reads.push_back(number);
    const auto known = current.registers.get(number);
    if (!known) return fail({.kind = Step::Kind::needs_register, .register_needed = number});
    *value = *known;
    return 0;
  }

  static unw_accessors_t accessors() {
    unw_accessors_t all{};
    all.find_proc_info = [](unw_addr_space_t, unw_word_t address, unw_proc_info_t* entry, int need_rules,
                            void* self) { return of(self).find_entry(address, entry, need_rules); };
    all.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
    all.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
    all.access_mem = [](unw_addr_space_t, unw_word_t address, unw_word_t* value, int, void* self) {
      return of(self).read(address, value);
    };
    all.access_reg = [](unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int, void* self) {
      return of(self).read_register(number, value);
    };
    all.access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int {
      return -UNW_EBADREG;
    };
    return all;
  }
};

FrameTable::FrameTable(const ElfFile& elf) : state_(std::make_unique<State>(elf)) {
  const Segment* header = elf.segment(PT_GNU_EH_FRAME);
  if (const auto rows = header != nullptr ? rows_in_header(header->bytes) : std::nullopt) {
    state_->rows = *rows;
    state_->index_base = header->address;
  } else if (const Section* entries = elf.section(".eh_frame")) {
    state_->built_rows = rows_from_entries(entries->bytes, entries->address);
    state_->rows = state_->built_rows;
    state_->index_base = entries->address;
  }
}

FrameTable::FrameTable(const ElfFile& elf, std::string_view debug_frame)
    : state_(std::make_unique<State>(elf)) {
  state_->index_base = state_->span.end + 1;
  state_->built_entries = as_eh_frame(debug_frame, state_->index_base);
  state_->built_rows = rows_from_entries(state_->built_entries, state_->index_base);
  state_->rows = state_->built_rows;
}

FrameTable::~FrameTable() {
  unw_flush_cache(state_->space, 0, 0);
  unw_destroy_addr_space(state_->space);
}

Step FrameTable::step(Address address, const arch::Registers& registers, const Snapshot& snapshot) {
  if (const auto rule = state_->rules.find(address); rule != state_->rules.end()) {
    if (const auto caller = rule->second.apply(registers, snapshot)) return {Step::Kind::stepped, *caller};
  }
  auto& current = state_->current;
  current = {registers, &snapshot};
  current.registers.set(arch::kProgramCounter, state_->base + address);
  unw_cursor_t cursor;
  if (unw_init_remote(&cursor, state_->space, state_.get()) < 0) return {};
  const int result = state_->step_by_table(cursor, address);
  if (result < 0) return current.failure.value_or(Step());
  // libunwind also ends at a return address that it read as zero, which a damaged stack can hold.
  if (result == 0) return {current.stack_reads.empty() ? Step::Kind::outermost : Step::Kind::damaged};

  const auto value_of = [&](int number) {
    unw_word_t value = 0;
    return unw_get_reg(&cursor, number, &value) == 0 ? std::optional<Address>(value) : std::nullopt;
  };
  Step step{Step::Kind::stepped,
            {arch::without_signature(value_of(UNW_REG_IP).value_or(0)), value_of(UNW_REG_SP).value_or(0)}};

  // What libunwind reads shows the rule that it follows.
  bool is_plain = current.register_reads.empty() && current.stack_reads.size() == 1;
  PlainRule rule{step.caller.sp() - registers.sp(), is_plain ? current.stack_reads[0] - registers.sp() : 0};
  for (std::size_t at = 0; at < rule.saved.size(); ++at) {
    const int number = arch::kPreservedRegisters[at];
    current.stack_reads.clear();
    current.register_reads.clear();
    step.caller.set(number, value_of(number));
    if (current.stack_reads.size() == 1) rule.saved[at] = current.stack_reads[0] - registers.sp();
    is_plain = is_plain && (rule.saved[at] || current.register_reads == std::vector{number});
  }
  if (state_->rules.size() == kMostRules) state_->rules.clear();
  if (is_plain) state_->rules[address] = rule;
  return step;
}

std::optional<AddressRange> FrameTable::function_at(Address address) {
  state_->current = {};
  unw_proc_info_t entry{};
  if (state_->find_entry(state_->base + address, &entry, 0) < 0) return std::nullopt;
  return AddressRange{entry.start_ip - state_->base, entry.end_ip - state_->base};
}

}  // namespace stackshot
