#include "stackshot/symbols/debug_info.hpp"

#include <dwarf.h>
#include <fmt/format.h>

#include <map>
#include <utility>

#include "stackshot/support/ranges.hpp"
#include "stackshot/symbols/demangle.hpp"
#include "stackshot/symbols/line_table.hpp"
#include "stackshot/symbols/unit_index.hpp"

namespace stackshot {
namespace {

/// Bounds a chain of references, which in a damaged file may be a loop.
constexpr int kLongestChain = 64;

using DwarfHandle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

DwarfHandle open_dwarf(const ElfFile* file) {
  return {file != nullptr ? ::dwarf_begin_elf(file->handle(), DWARF_C_READ, nullptr) : nullptr, ::dwarf_end};
}

std::string_view text_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = ::dwarf_formstring(::dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Word> number_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (::dwarf_formudata(::dwarf_attr_integrate(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

/// The entry that sits in the function's own scope, where its code's entry may sit anywhere.
Dwarf_Die declaration_of(Dwarf_Die entry) {
  for (int step = 0; step < kLongestChain; ++step) {
    Dwarf_Attribute link;
    const bool linked = ::dwarf_attr(&entry, DW_AT_abstract_origin, &link) != nullptr ||
                        ::dwarf_attr(&entry, DW_AT_specification, &link) != nullptr;
    if (!linked || ::dwarf_formref_die(&link, &entry) == nullptr) break;
  }
  return entry;
}

Dwarf_Die root_of(Dwarf_CU* unit) {
  Dwarf_Die root{};
  ::dwarf_cu_die(unit, &root, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  return root;
}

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

class DebugInfo::Reader {
 public:
  Reader(const ElfFile& file, const ElfFile* shared)
      : file_(file),
        shared_file_(shared),
        shared_(open_dwarf(shared)),
        dwarf_(open_dwarf(&file)),
        code_(code_range(file)) {
    if (!dwarf_) return;
    if (shared_) ::dwarf_setalt(dwarf_.get(), shared_.get());
    // .debug_aranges would say the same, but clang does not write it.
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr;
         ::dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
      for_each_range(root, [&](AddressRange range) {
        if (code_.contains(range.start)) units_.push_back({range, unit});
      });
    }
    sort_by_range(units_);
  }

  std::vector<SourceFrame> frames_at(Address address) {
    const UnitRange* found = find_by_range(units_, address);
    if (found == nullptr) return {};
    SourceLine place;
    LineTable& lines = lines_of(found->unit);
    if (const auto row = lines.row_at(address)) place = {lines.path(row->file), row->line};

    std::vector<SourceFrame> frames;
    const std::vector<Dwarf_Die> chain = index_of(with_entries(found->unit)).functions_at(address);
    for (auto function = chain.rbegin(); function != chain.rend(); ++function) {
      frames.push_back(describe(*function));
      frames.back().place = std::exchange(place, source_line(*function, DW_AT_call_file, DW_AT_call_line));
    }
    if (frames.empty() && place.is_known()) frames.push_back({.place = place});
    return frames;
  }

 private:
  struct UnitRange {
    AddressRange range;
    Dwarf_CU* unit;
  };

  /// A split unit has its entries in a .dwo file, and its lines here.
  Dwarf_CU* with_entries(Dwarf_CU* unit) {
    std::uint8_t type = 0;
    Dwarf_Die split{};
    ::dwarf_cu_info(unit, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
    if (type != DW_UT_skeleton || split.cu == nullptr) return unit;
    skeletons_[split.cu] = unit;
    return split.cu;
  }

  UnitIndex& index_of(Dwarf_CU* unit) {
    return indexes_.try_emplace(unit, root_of(unit), code_).first->second;
  }

  LineTable& lines_of(Dwarf_CU* unit) {
    if (const auto skeleton = skeletons_.find(unit); skeleton != skeletons_.end()) unit = skeleton->second;
    if (const auto known = lines_.find(unit); known != lines_.end()) return known->second;
    const Dwarf* owner = ::dwarf_cu_getdwarf(unit);
    const ElfFile* file = owner == dwarf_.get() ? &file_ : owner == shared_.get() ? shared_file_ : nullptr;
    LineSections sections;
    if (file != nullptr) {
      sections = {file->contents(".debug_line"), file->contents(".debug_line_str"),
                  file->contents(".debug_str")};
    }
    const Dwarf_Die root = root_of(unit);
    return lines_
        .try_emplace(unit, sections, number_of(root, DW_AT_stmt_list).value_or(UINT64_MAX),
                     std::string(text_of(root, DW_AT_comp_dir)), code_)
        .first->second;
  }

  SourceLine source_line(Dwarf_Die entry, unsigned file_attribute, unsigned line_attribute) {
    // The file's number counts in the unit that the attribute is in, which may not be the entry's.
    Dwarf_Attribute file;
    Dwarf_Word number = 0;
    if (::dwarf_formudata(::dwarf_attr_integrate(&entry, file_attribute, &file), &number) != 0) return {};
    return {lines_of(file.cu).path(number),
            static_cast<std::uint32_t>(number_of(entry, line_attribute).value_or(0))};
  }

  const SourceFrame& describe(Dwarf_Die function) {
    // The many inlined copies of one function share a description.
    Dwarf_Attribute origin;
    if (::dwarf_attr(&function, DW_AT_abstract_origin, &origin) != nullptr)
      ::dwarf_formref_die(&origin, &function);
    const auto [known, is_new] = descriptions_.try_emplace(function.addr);
    SourceFrame& frame = known->second;
    if (!is_new) return frame;
    frame.symbol = text_of(function, DW_AT_linkage_name);
    if (frame.symbol.empty()) frame.symbol = text_of(function, DW_AT_MIPS_linkage_name);
    frame.definition = source_line(function, DW_AT_decl_file, DW_AT_decl_line);
    auto demangled = demangle(frame.symbol);
    frame.name = demangled ? std::move(*demangled) : scoped_name(function);
    return frame;
  }

  /// For a function with no mangled name: one in C or Fortran, or local to its file or function in C++.
  std::string scoped_name(Dwarf_Die function) {
    std::string name(text_of(function, DW_AT_name));
    // An OpenMP body is named after its function's symbol, which for a contained procedure is like `step.0`.
    if (const std::size_t body = name.find("._omp_fn."); body != std::string::npos) {
      if (auto demangled = demangle(name)) return std::move(*demangled);
      auto parent = index_of(function.cu).parent_of(function);
      return parent && ::dwarf_tag(&*parent) == DW_TAG_subprogram ? scoped_name(*parent) + name.substr(body)
                                                                  : name;
    }
    if (name.empty()) return name;
    Dwarf_Die scope = function;
    for (int step = 0; step < kLongestChain; ++step) {
      const Dwarf_Die member = declaration_of(scope);
      const auto parent = index_of(member.cu).parent_of(member);
      if (!parent) break;
      scope = *parent;
      name.insert(0, scope_name(scope, member) + "::");
    }
    return name;
  }

  static std::string scope_name(Dwarf_Die scope, Dwarf_Die member) {
    const std::string_view name = text_of(scope, DW_AT_name);
    if (!name.empty() && !name.starts_with("<lambda")) return std::string(name);
    if (::dwarf_tag(&scope) == DW_TAG_namespace) return "(anonymous namespace)";
    const std::string_view member_name = text_of(member, DW_AT_name);
    const bool is_lambda = member_name.starts_with("operator()") || member_name.starts_with("_FUN") ||
                           member_name.find("<lambda") != std::string_view::npos;
    const Dwarf_Word line =
        number_of(scope, DW_AT_decl_line).value_or(number_of(member, DW_AT_decl_line).value_or(0));
    return is_lambda ? fmt::format("{{lambda:{}}}", line) : "{unnamed type}";
  }

  const ElfFile& file_;
  const ElfFile* shared_file_;
  DwarfHandle shared_;
  DwarfHandle dwarf_;
  AddressRange code_;
  std::vector<UnitRange> units_;
  std::map<Dwarf_CU*, Dwarf_CU*> skeletons_;
  std::map<Dwarf_CU*, UnitIndex> indexes_;
  std::map<Dwarf_CU*, LineTable> lines_;
  std::map<const void*, SourceFrame> descriptions_;
};

DebugInfo::DebugInfo(const ElfFile& file, const ElfFile* shared)
    : reader_(std::make_unique<Reader>(file, shared)) {}

DebugInfo::~DebugInfo() = default;

std::vector<SourceFrame> DebugInfo::frames_at(Address address) { return reader_->frames_at(address); }

}  // namespace stackshot
