#pragma once

// Reading DWARF's entries. libdw 0.188 follows a reference into a supplementary file as if it led into
// the same file, so nothing here uses those of its functions that follow references themselves.

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>
#include <string_view>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

/// Bounds a chain of references, which in a damaged file may be a loop.
inline constexpr int kLongestChain = 64;
/// Bounds our recursion on a damaged file.
inline constexpr int kDeepestNesting = 1000;

inline int tag_of(Dwarf_Die entry) { return ::dwarf_tag(&entry); }

std::optional<Dwarf_Attribute> own_attribute(Dwarf_Die entry, unsigned name);
/// The entry's own, or else that of its abstract origin or its declaration.
std::optional<Dwarf_Attribute> attribute_of(Dwarf_Die entry, unsigned name);

std::optional<Dwarf_Die> target_of(std::optional<Dwarf_Attribute> reference);
std::string_view text_of(Dwarf_Die entry, unsigned name);
std::optional<Dwarf_Word> number_of(Dwarf_Die entry, unsigned name);
std::string_view linkage_name_of(Dwarf_Die function);

/// The entry that sits in the function's own scope, where its code's entry may sit anywhere.
Dwarf_Die declaration_of(Dwarf_Die entry);
Dwarf_Die root_of(Dwarf_CU* unit);
std::vector<Dwarf_Die> children_of(Dwarf_Die entry);
/// The blocks, inlined calls and call sites in a function, at any depth.
std::vector<Dwarf_Die> parts_of(Dwarf_Die function);

/// Whether it had code when it was compiled. A linker may have dropped that since.
bool has_code(Dwarf_Die entry);
/// For a function, the first is where it is entered.
std::vector<AddressRange> ranges_of(Dwarf_Die entry);

// Call sites are as in DWARF 5, section 3.4, or in the GNU form that came before.
/// Nothing for an entry that is no call site.
std::optional<Address> return_address_of(Dwarf_Die entry);
std::optional<Dwarf_Die> callee_of(Dwarf_Die call_site);

}  // namespace stackshot
