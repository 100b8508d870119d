#pragma once

// A .dwp package: the split units of a program in one file. DWARF 5, section 7.3.5, and GNU's version 2.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace stackshot {

using SectionSource = std::function<std::string_view(const std::string& name)>;

/// The sections that one unit's .dwo file had, by name. Empty where the package lacks the unit.
std::map<std::string, std::string> unit_in_package(const SectionSource& package, std::uint64_t id);

}  // namespace stackshot
