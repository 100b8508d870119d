#pragma once

#include <map>
#include <set>

#include "stackshot/debuginfo/line_table.hpp"
#include "stackshot/debuginfo/source_frame.hpp"
#include "stackshot/debuginfo/split_units.hpp"
#include "stackshot/debuginfo/unit_index.hpp"

namespace stackshot {

/// One module's DWARF, wherever its parts are kept. A unit is read only once it is asked for.
class Units {
 public:
  enum class Locations : bool { unneeded, needed };

  /// The first three outlive this object.
  Units(const LoadedModule& module, const DebugFiles& files, const SymbolOptions& options,
        Locations locations);
  Units(const Units&) = delete;

  const std::vector<Dwarf_CU*>& all() const { return all_; }
  /// Null where no unit covers the address.
  Dwarf_CU* unit_at(Address address) const;

  /// For one of all(): its entries, from its split file if it has one. Null where those cannot be had.
  const UnitIndex* entries_of(Dwarf_CU* unit);
  /// The function that holds an address, then each call inlined there, from the outside in.
  std::vector<Dwarf_Die> functions_at(Address address);
  std::optional<Dwarf_Die> parent_of(Dwarf_Die scope) { return index_of(scope.cu).parent_of(scope); }

  LineTable& lines_of(Dwarf_CU* unit);
  SourceLine source_line(Dwarf_Die entry, unsigned file_attribute, unsigned line_attribute);

  /// Why some of it could not be read, each as a clause.
  const std::set<std::string>& problems() const { return problems_; }

 private:
  struct UnitRange {
    AddressRange range;
    Dwarf_CU* unit;
  };

  SectionBytes load(DebugSections& sections, Locations locations);
  void list_units();
  const UnitIndex& index_of(Dwarf_CU* unit);

  std::set<std::string> problems_;
  AddressRange code_;
  DebugSections sections_;
  std::optional<DebugSections> shared_sections_;
  std::optional<DwarfImage> shared_;
  DwarfImage dwarf_;
  SplitUnits split_;
  std::vector<Dwarf_CU*> all_;
  std::vector<UnitRange> ranges_;
  std::map<Dwarf_CU*, Dwarf_CU*> with_entries_;
  std::map<Dwarf_CU*, Dwarf_CU*> skeletons_;
  std::map<Dwarf_CU*, UnitIndex> indexes_;
  std::map<Dwarf_CU*, LineTable> lines_;
};

}  // namespace stackshot
