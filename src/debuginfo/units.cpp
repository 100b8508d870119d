#include "stackshot/debuginfo/units.hpp"

#include <fmt/format.h>

#include "stackshot/support/ranges.hpp"

namespace stackshot {
namespace {

/// Entries for code that the linker discarded are moved to address 0 or -1, and may overlap real code.
AddressRange code_range(const ElfFile& file) {
  AddressRange code{UINT64_MAX, 0};
  for (const Section& section : file.sections()) {
    if (section.executable)
      code = {std::min(code.start, section.address), std::max(code.end, section.range().end)};
  }
  return code;
}

}  // namespace

Units::Units(const LoadedModule& module, const DebugFiles& files, const SymbolOptions& options,
             Locations locations)
    : code_(code_range(files.with_dwarf(module))),
      sections_(files.with_dwarf(module)),
      dwarf_(load(sections_, locations)),
      split_(module, files, sections_, options) {
  if (files.shared && dwarf_.get() != nullptr) {
    SectionBytes shared = load(shared_sections_.emplace(*files.shared), locations);
    // libdw refuses a file of nothing but strings.
    if (shared[".debug_line"].empty()) shared[".debug_line"] = "-";
    ::dwarf_setalt(dwarf_.get(), shared_.emplace(shared).get());
  }
  // A unit that lacks one of its sections could be read wrongly.
  if (problems_.empty()) list_units();
}

SectionBytes Units::load(DebugSections& sections, Locations locations) {
  SectionBytes bytes;
  for (const char* name :
       {".debug_info", ".debug_types", ".debug_abbrev", ".debug_str", ".debug_line", ".debug_line_str",
        ".debug_str_offsets", ".debug_addr", ".debug_ranges", ".debug_rnglists"}) {
    bytes[name] = sections.get(name);
  }
  if (locations == Locations::needed) {
    for (const char* name : {".debug_loc", ".debug_loclists"}) bytes[name] = sections.get(name);
  }
  if (!sections.failure().empty()) problems_.insert(sections.failure());
  return bytes;
}

void Units::list_units() {
  // .debug_aranges would say the same, but clang does not write it.
  Dwarf_Die root;
  Dwarf_Half version = 0;
  Dwarf_CU* unit = nullptr;
  int end = 0;
  while ((end = ::dwarf_get_units(dwarf_.get(), unit, &unit, &version, nullptr, &root, nullptr)) == 0) {
    const int tag = tag_of(root);
    if (tag == DW_TAG_invalid)
      problems_.insert(fmt::format("a unit of DWARF version {} is damaged", version));
    if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit) continue;
    all_.push_back(unit);
    for (const AddressRange range : ranges_of(root)) {
      if (code_.contains(range.start)) ranges_.push_back({range, unit});
    }
  }
  if (end < 0) problems_.insert("a unit is damaged, or of a version after DWARF 5");
  sort_by_range(ranges_);
}

Dwarf_CU* Units::unit_at(Address address) const {
  const UnitRange* found = find_by_range(ranges_, address);
  return found != nullptr ? found->unit : nullptr;
}

const UnitIndex* Units::entries_of(Dwarf_CU* unit) {
  if (unit == nullptr) return nullptr;
  const auto [known, is_new] = with_entries_.try_emplace(unit, unit);
  if (is_new && !split_file_of(unit).empty()) {
    std::string problem;
    if (Dwarf_CU* split = split_.open(unit, problem)) {
      skeletons_[split] = unit;
      known->second = split;
    } else {
      problems_.insert(problem);
      // With -fsplit-dwarf-inlining the skeleton itself tells what was inlined.
      if (children_of(root_of(unit)).empty()) known->second = nullptr;
    }
  }
  return known->second != nullptr ? &index_of(known->second) : nullptr;
}

std::vector<Dwarf_Die> Units::functions_at(Address address) {
  const UnitIndex* entries = entries_of(unit_at(address));
  return entries != nullptr ? entries->functions_at(address) : std::vector<Dwarf_Die>();
}

const UnitIndex& Units::index_of(Dwarf_CU* unit) {
  const auto [known, is_new] = indexes_.try_emplace(unit, root_of(unit), code_);
  if (is_new && !known->second.is_whole())
    problems_.insert(fmt::format("the entries of {} are damaged", text_of(root_of(unit), DW_AT_name)));
  return known->second;
}

LineTable& Units::lines_of(Dwarf_CU* unit) {
  if (const auto skeleton = skeletons_.find(unit); skeleton != skeletons_.end()) unit = skeleton->second;
  if (const auto known = lines_.find(unit); known != lines_.end()) return known->second;
  const Dwarf* owner = ::dwarf_cu_getdwarf(unit);
  DebugSections* file = owner == dwarf_.get()                ? &sections_
                        : shared_ && owner == shared_->get() ? &*shared_sections_
                                                             : nullptr;
  LineSections sections;
  if (file != nullptr)
    sections = {file->get(".debug_line"), file->get(".debug_line_str"), file->get(".debug_str")};
  const Dwarf_Die root = root_of(unit);
  LineTable& lines = lines_
                         .try_emplace(unit, sections, number_of(root, DW_AT_stmt_list).value_or(UINT64_MAX),
                                      std::string(text_of(root, DW_AT_comp_dir)), code_)
                         .first->second;
  if (file != nullptr && !lines.is_readable() && own_attribute(root, DW_AT_stmt_list))
    problems_.insert("a line table is missing or damaged");
  return lines;
}

SourceLine Units::source_line(Dwarf_Die entry, unsigned file_attribute, unsigned line_attribute) {
  // The file's number counts in the unit that the attribute is in, which may not be the entry's.
  auto file = attribute_of(entry, file_attribute);
  Dwarf_Word number = 0;
  if (!file || ::dwarf_formudata(&*file, &number) != 0) return {};
  return {lines_of(file->cu).path(number),
          static_cast<std::uint32_t>(number_of(entry, line_attribute).value_or(0))};
}

}  // namespace stackshot
