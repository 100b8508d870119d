#include "stackshot/values/frame_rules.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "stackshot/arch/registers.hpp"

namespace stackshot::values {

FrameRules::FrameRules(const ElfFile& file)
    : elf_(::elf_memory(const_cast<char*>(file.bytes().data()), file.bytes().size()), ::elf_end),
      table_(::dwarf_getcfi_elf(elf_.get()), ::dwarf_cfi_end) {}

std::optional<FrameRule> FrameRules::at(Address address, Address& end) {
  Dwarf_Frame* found = nullptr;
  if (::dwarf_cfi_addrframe(table_.get(), address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  ::dwarf_frame_info(found, nullptr, &end, nullptr);
  Dwarf_Op* rule = nullptr;
  std::size_t count = 0;
  if (::dwarf_frame_cfa(found, &rule, &count) != 0 || count == 0) return std::nullopt;
  if (count == 1 && rule->atom == DW_OP_bregx)
    return FrameRule{static_cast<int>(rule->number), rule->number2};
  // gcc's rule for a frame that it has aligned, which counts from the frame pointer at no fixed distance.
  return FrameRule{arch::kRegisterCount};
}

FrameRule FrameRules::of_body(const std::vector<AddressRange>& function) {
  std::map<FrameRule, Address> sizes;
  for (const AddressRange range : function) {
    for (Address address = range.start, end = 0; address < range.end; address = end) {
      const auto rule = at(address, end);
      if (!rule || end <= address) break;
      sizes[*rule] += end - address;
    }
  }
  // A function may do much before it makes a frame, so any frame goes before none.
  const auto rank = [](const std::pair<const FrameRule, Address>& one) {
    return std::tuple(one.first.base != arch::kStackPointer, one.first.offset > arch::kPushedByCall,
                      one.second);
  };
  return sizes.empty() ? FrameRule() : std::ranges::max_element(sizes, {}, rank)->first;
}

}  // namespace stackshot::values
