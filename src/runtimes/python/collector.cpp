#include "stackshot/runtimes/python/collector.hpp"

#include <algorithm>
#include <set>

#include "stackshot/runtimes/variables.hpp"
#include "stackshot/unwind/frame_table.hpp"
#include "stackshot/unwind/machine_code.hpp"

namespace stackshot::python {
namespace {

/// A function, with the rare paths that the compiler has moved out of it.
struct Body {
  std::vector<AddressRange> parts;
  std::set<Address> callees;
  Address size = 0;
};

/// Follows direct calls among the functions that are no part of Python's interface.
class PrivateCalls {
 public:
  explicit PrivateCalls(const ElfFile& elf) : elf_(elf), table_(elf) {
    visit_symbols(elf, [&](std::string_view name, const ElfSymbol& symbol) {
      if (symbol.is_function && symbol.is_global && (name.starts_with("Py") || name.starts_with("_Py")) &&
          name.find("GC_Collect") == std::string_view::npos)
        public_.insert(symbol.range.start);
      return true;
    });
  }

  Body body_at(Address start) {
    Body body;
    add_part(body, start);
    for (std::size_t index = 0; index < body.parts.size(); ++index) {
      const AddressRange part = body.parts[index];
      body.size += part.end - part.start;
      for (Address at = part.start; at < part.end;) {
        const auto instruction = MachineCode(elf_).at(at).value_or(arch::Instruction{.size = 1});
        at += instruction.size;
        if (!instruction.target) continue;
        if (instruction.flow == arch::Flow::call) {
          body.callees.insert(*instruction.target);
        } else if (index == 0) {
          add_part(body, *instruction.target);
        }
      }
    }
    return body;
  }

  Body largest_callee(const Body& caller) {
    Body largest;
    for (const Address callee : caller.callees) {
      if (Body body = body_at(callee); body.size > largest.size) largest = std::move(body);
    }
    return largest;
  }

 private:
  void add_part(Body& body, Address address) {
    if (public_.contains(address) || elf_.plt_at(address) != nullptr ||
        std::ranges::any_of(body.parts, [&](AddressRange part) { return part.contains(address); }))
      return;
    if (const auto part = table_.function_at(address)) body.parts.push_back(*part);
  }

  const ElfFile& elf_;
  FrameTable table_;
  std::set<Address> public_;
};

}  // namespace

// PyGC_Collect's other calls only put an exception aside and back.
Collector::Collector(const LoadedModule& module, Address exported_entry) : module_(&module) {
  if (!module.elf || !module.elf->is_intact()) return;
  PrivateCalls calls(*module.elf);
  Address most = 0;
  for (const Address callee : calls.body_at(exported_entry).callees) {
    Body entry = calls.body_at(callee);
    Body main = calls.largest_callee(entry);
    if (entry.size + main.size <= most) continue;
    most = entry.size + main.size;
    main_ = main.size > entry.size ? std::move(main.parts) : std::vector<AddressRange>();
    entry_ = std::move(entry.parts);
  }
}

std::optional<std::uint32_t> Collector::level_in(const RawStack& stack) const {
  for (const std::vector<AddressRange>* parts : {&entry_, &main_}) {
    for (std::size_t level = stack.frames.size(); level-- > 0;) {
      const RawFrame& frame = stack.frames[level];
      if (frame.module == module_ &&
          std::ranges::any_of(*parts, [&](AddressRange part) { return part.contains(frame.address); }))
        return static_cast<std::uint32_t>(level);
    }
  }
  return std::nullopt;
}

}  // namespace stackshot::python
