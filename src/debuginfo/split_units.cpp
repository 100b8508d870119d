#include "stackshot/debuginfo/split_units.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "stackshot/debuginfo/entries.hpp"
#include "stackshot/debuginfo/package.hpp"
#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/nameless_file.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSplitSections = {".debug_info.dwo",     ".debug_types.dwo",       ".debug_abbrev.dwo",
                                       ".debug_str.dwo",      ".debug_str_offsets.dwo", ".debug_loc.dwo",
                                       ".debug_loclists.dwo", ".debug_rnglists.dwo"};

std::uint64_t id_of(Dwarf_CU* skeleton) {
  std::uint64_t id = 0;
  ::dwarf_cu_info(skeleton, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id;
}

/// One unit that names a file, and has all that a split unit takes from its skeleton. Section 7.5.
void write_skeleton(Dwarf_CU* real, const std::string& path, std::string& abbreviations, std::string& unit) {
  Dwarf_Die root = root_of(real);
  Dwarf_Half version = 0;
  ::dwarf_cu_info(real, &version, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const bool is_standard = version >= 5;
  append_bytes(unit, std::uint32_t{0});  // The length, which is known last.
  append_bytes(unit, version);
  if (is_standard) unit += {DW_UT_skeleton, sizeof(Address)};
  append_bytes(unit, std::uint32_t{0});  // Where the abbreviations are.
  if (is_standard) append_bytes(unit, id_of(real));
  if (!is_standard) unit += {sizeof(Address)};

  abbreviations = {1, static_cast<char>(is_standard ? DW_TAG_skeleton_unit : DW_TAG_compile_unit),
                   DW_CHILDREN_no};
  unit += '\1';
  const auto declare = [&](unsigned name, char form) {
    abbreviations += {static_cast<char>((name & 0x7f) | 0x80), static_cast<char>(name >> 7), form};
  };
  declare(DW_AT_GNU_dwo_name, DW_FORM_string);
  unit += path + '\0';
  declare(DW_AT_GNU_dwo_id, DW_FORM_data8);
  append_bytes(unit, id_of(real));
  Dwarf_Addr base = 0;
  ::dwarf_lowpc(&root, &base);
  declare(DW_AT_low_pc, DW_FORM_addr);
  append_bytes(unit, base);
  for (const unsigned name :
       {DW_AT_addr_base, DW_AT_GNU_addr_base, DW_AT_rnglists_base, DW_AT_GNU_ranges_base}) {
    const auto offset = number_of(root, name);
    if (!offset) continue;
    declare(name, DW_FORM_sec_offset);
    append_bytes(unit, static_cast<std::uint32_t>(*offset));
  }
  abbreviations.append(3, '\0');
  const auto length = static_cast<std::uint32_t>(unit.size() - sizeof(std::uint32_t));
  std::memcpy(unit.data(), &length, sizeof length);
}

}  // namespace

std::string_view split_file_of(Dwarf_CU* unit) {
  const std::string_view name = text_of(root_of(unit), DW_AT_dwo_name);
  return name.empty() ? text_of(root_of(unit), DW_AT_GNU_dwo_name) : name;
}

// libdw joins a skeleton only to a file that it opens itself, by the name in that skeleton. So it gets a copy
// of the skeleton that names a file in memory.
Dwarf_CU* SplitUnits::join(Dwarf_CU* skeleton, const SectionBytes& split) {
  const Descriptor file = nameless_file();
  if (!write_all(file.get(), elf_image(split))) return nullptr;
  Link& link = links_.emplace_back();
  write_skeleton(skeleton, fmt::format("/proc/self/fd/{}", file.get()), link.abbreviations, link.skeleton);
  SectionBytes sections = {{".debug_info", link.skeleton}, {".debug_abbrev", link.abbreviations}};
  for (const char* name : {".debug_addr", ".debug_ranges", ".debug_rnglists"})
    sections[name] = sections_.get(name);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entries{};
  ::dwarf_get_units(link.image.emplace(sections).get(), nullptr, &unit, nullptr, nullptr, nullptr, &entries);
  if (entries.cu == nullptr) links_.pop_back();
  return entries.cu;
}

void SplitUnits::open_packages() {
  packages_.emplace();
  std::vector<std::string> paths = {module_.path + ".dwp"};
  if (files_.path != module_.path) paths.push_back(files_.path + ".dwp");
  for (const std::string& folder : options_.debug_folders)
    paths.push_back(fmt::format("{}/{}.dwp", folder, base_name(module_.path)));
  paths.push_back("/usr/lib/debug" + module_.path + ".dwp");
  for (const std::string& path : paths) {
    for (FoundElf& found : open_elf_files(module_.door, path)) {
      if (found.file) {
        packages_->push_back({path, std::move(found.file)});
      } else {
        package_problem_ = fmt::format("{} {}", path, found.fault);
      }
    }
  }
}

std::vector<std::string> SplitUnits::places_of(Dwarf_CU* skeleton) const {
  const fs::path name = split_file_of(skeleton);
  const fs::path named = fs::path(text_of(root_of(skeleton), DW_AT_comp_dir)) / name;
  std::vector<std::string> places = {named, map_source_path(named.lexically_normal(), options_)};
  // A build folder that was moved, or whose name was left out, holds the module somewhere below it.
  std::vector<fs::path> folders(options_.debug_folders.begin(), options_.debug_folders.end());
  folders.push_back(fs::path(files_.path).parent_path());
  for (fs::path folder = module_.path; folder.has_relative_path();)
    folders.push_back(folder = folder.parent_path());
  for (const fs::path& folder : folders) {
    // The longest end of the path first, since only the ID tells equal names apart.
    const std::string whole = named.lexically_normal().relative_path();
    for (std::size_t start = 0;; start = whole.find('/', start) + 1) {
      places.push_back(folder / whole.substr(start));
      if (whole.find('/', start) == std::string::npos) break;
    }
  }
  return places;
}

Dwarf_CU* SplitUnits::open(Dwarf_CU* skeleton, std::string& problem) {
  const auto joined = [&](const SectionBytes& sections, const std::string& path) {
    Dwarf_CU* unit = join(skeleton, sections);
    log_decision("{}: {} {} the entries of {}", module_.path, path, unit != nullptr ? "has" : "lacks",
                 split_file_of(skeleton));
    return unit;
  };
  if (!packages_) open_packages();
  problem = package_problem_;
  for (Package& package : *packages_) {
    if (!package.file->is_intact()) continue;
    const auto copies =
        unit_in_package([&](const std::string& name) { return package.sections.get(name); }, id_of(skeleton));
    if (Dwarf_CU* unit = joined({copies.begin(), copies.end()}, package.path)) return unit;
    problem = fmt::format("{} is missing, and is not in {}", split_file_of(skeleton), package.path);
  }

  const std::vector<std::string> places = places_of(skeleton);
  for (const std::string& path : places) {
    for (const FoundElf& found : open_elf_files(module_.door, path)) {
      std::string fault = found.fault;
      if (found.file) {
        DebugSections in_file(*found.file);
        SectionBytes sections;
        for (const char* name : kSplitSections) sections[name] = in_file.get(name);
        if (Dwarf_CU* unit = joined(sections, path)) return unit;
        fault = sections[kSplitSections[0]].empty() ? "is damaged" : "is from another build";
      }
      if (problem.empty() && !fault.empty()) problem = fmt::format("the split file {} {}", path, fault);
    }
  }
  if (problem.empty()) problem = fmt::format("the split file {} is missing", places[0]);
  return nullptr;
}

}  // namespace stackshot
