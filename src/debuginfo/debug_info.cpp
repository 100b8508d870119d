#include "stackshot/debuginfo/debug_info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "stackshot/debuginfo/demangle.hpp"
#include "stackshot/debuginfo/scalars.hpp"
#include "stackshot/debuginfo/units.hpp"

namespace stackshot {

bool is_symbol_of(std::string_view symbol, const SourceFrame& function) {
  const std::string name = readable(without_suffix(symbol));
  if (!function.symbol.empty()) return name == readable(without_suffix(function.symbol));
  return !function.name.empty() && (name == function.name || name.starts_with(function.name + "("));
}

class DebugInfo::Reader {
 public:
  Reader(const LoadedModule& module, const DebugFiles& files, const SymbolOptions& options)
      : units_(module, files, options, Units::Locations::unneeded) {}

  Units& units() { return units_; }

  std::vector<SourceFrame> frames_at(Address address) {
    Dwarf_CU* unit = units_.unit_at(address);
    // A line may be that of an inlined function, so it is of no use without the entries that tell.
    const UnitIndex* entries = units_.entries_of(unit);
    if (entries == nullptr || !entries->is_whole()) return {};
    return frames_of(entries->functions_at(address), unit, address);
  }

  std::vector<SourceFrame> frames_as(std::string_view symbol, Address address, bool across_units) {
    Dwarf_CU* home = units_.unit_at(address);
    std::vector<SourceFrame> best;
    for (Dwarf_CU* unit : units_.all()) {
      // A linker takes the code from a folded function's entries, and leaves it in its line table.
      if (unit != home && (!across_units || units_.lines_of(unit).rows_at(address).empty())) continue;
      for (Dwarf_Die function : definitions_of(symbol, unit)) {
        if (::dwarf_haspc(&function, address) == 1)
          return frames_of(UnitIndex::calls_in(function, address), unit, address);
        const auto is_inlined = [](Dwarf_Die part) { return tag_of(part) == DW_TAG_inlined_subroutine; };
        if (has_code(function) && std::ranges::none_of(parts_of(function), is_inlined))
          return frames_of({function}, unit, address);
        best = {describe(function)};
      }
    }
    return best;
  }

  SourceFrame callee_at(Address address) {
    const std::vector<Dwarf_Die> chain = units_.functions_at(address);
    const std::vector<Dwarf_Die> parts = chain.empty() ? chain : parts_of(chain[0]);
    const auto call = std::ranges::find(parts, std::optional(address + 1), return_address_of);
    const auto callee = call != parts.end() ? callee_of(*call) : std::nullopt;
    return callee ? describe(*callee) : SourceFrame();
  }

 private:
  std::vector<SourceFrame> frames_of(const std::vector<Dwarf_Die>& chain, Dwarf_CU* unit, Address address) {
    SourceLine place =
        line_at(address, unit, chain.empty() ? SourceLine() : describe(chain.back()).definition);
    std::vector<SourceFrame> frames;
    for (auto function = chain.rbegin(); function != chain.rend(); ++function) {
      frames.push_back(describe(*function));
      frames.back().place =
          std::exchange(place, units_.source_line(*function, DW_AT_call_file, DW_AT_call_line));
      // Its name is in a file that is missing. The line that called it is still right.
      if (frames.back().name.empty() && function + 1 != chain.rend()) frames.pop_back();
    }
    if (frames.empty() && place.is_known()) frames.push_back({.place = place});
    // gcc does not say where an OpenMP body is defined. Its first line is that of its directive.
    if (!chain.empty() && !frames.back().definition.is_known() &&
        frames.back().name.find("._omp_fn.") != std::string::npos)
      frames.back().definition = first_line_of(chain[0], unit);
    return frames;
  }

  SourceLine first_line_of(Dwarf_Die function, Dwarf_CU* unit) {
    const std::vector<AddressRange> ranges = ranges_of(function);
    if (ranges.empty()) return {};
    LineTable& lines = units_.lines_of(unit);
    const std::vector<LineRow> rows = lines.rows_in({ranges[0].start, ranges[0].start + 1});
    return rows.empty() ? SourceLine() : SourceLine{lines.path(rows[0].file), rows[0].line};
  }

  /// Folded code has a line for each of its functions. One function's is the nearest below its definition.
  SourceLine line_at(Address address, Dwarf_CU* unit, const SourceLine& definition) {
    const auto distance = [&](const SourceLine& place) {
      return std::pair(place.file != definition.file, place.line - definition.line);
    };
    LineTable& lines = units_.lines_of(unit);
    std::optional<SourceLine> best;
    for (const LineRow& row : lines.rows_at(address)) {
      SourceLine place{lines.path(row.file), row.line};
      if (!best || distance(place) < distance(*best)) best = std::move(place);
    }
    return best.value_or(SourceLine());
  }

  const std::vector<Dwarf_Die>& definitions_of(std::string_view symbol, Dwarf_CU* unit) {
    const auto [known, is_new] = definitions_.try_emplace({std::string(symbol), unit});
    const UnitIndex* entries = is_new ? units_.entries_of(unit) : nullptr;
    if (entries == nullptr) return known->second;
    for (const Dwarf_Die& function : entries->definitions()) {
      // Describing them all would take long.
      const std::string_view linkage_name = linkage_name_of(function);
      const std::string_view name = linkage_name.empty() ? text_of(function, DW_AT_name) : linkage_name;
      if (symbol.find(name) != std::string_view::npos && is_symbol_of(symbol, describe(function)))
        known->second.push_back(function);
    }
    return known->second;
  }

  const SourceFrame& describe(Dwarf_Die function) {
    // The many inlined copies of one function share a description.
    function = target_of(own_attribute(function, DW_AT_abstract_origin)).value_or(function);
    const auto [known, is_new] = descriptions_.try_emplace(function.addr);
    SourceFrame& frame = known->second;
    if (!is_new) return frame;
    frame.symbol = linkage_name_of(function);
    frame.definition = units_.source_line(function, DW_AT_decl_file, DW_AT_decl_line);
    auto demangled = demangle(frame.symbol);
    frame.name = demangled ? std::move(*demangled) : scoped_name(function);
    return frame;
  }

  /// For a function with no mangled name: one in C or Fortran, or local to its file or function in C++.
  std::string scoped_name(Dwarf_Die function) {
    std::string name(text_of(function, DW_AT_name));
    if (name.ends_with(';')) name.pop_back();  // As Julia ends an inlined function's.
    // An OpenMP body is named after its function's symbol, which for a contained procedure is like `step.0`.
    if (const std::size_t body = name.find("._omp_fn."); body != std::string::npos) {
      if (auto demangled = demangle(name)) return std::move(*demangled);
      auto parent = units_.parent_of(function);
      return parent && tag_of(*parent) == DW_TAG_subprogram ? scoped_name(*parent) + name.substr(body) : name;
    }
    if (name.empty()) return name;
    Dwarf_Die scope = function;
    for (int step = 0; step < kLongestChain; ++step) {
      const Dwarf_Die member = declaration_of(scope);
      const auto parent = units_.parent_of(member);
      if (!parent) break;
      scope = *parent;
      name.insert(0, scope_name(scope, member) + "::");
    }
    return name;
  }

  static std::string scope_name(Dwarf_Die scope, Dwarf_Die member) {
    const std::string_view name = text_of(scope, DW_AT_name);
    if (!name.empty() && !name.starts_with("<lambda")) return std::string(name);
    if (tag_of(scope) == DW_TAG_namespace) return "(anonymous namespace)";
    const std::string_view member_name = text_of(member, DW_AT_name);
    const bool is_lambda = member_name.starts_with("operator()") || member_name.starts_with("_FUN") ||
                           member_name.find("<lambda") != std::string_view::npos;
    const Dwarf_Word line =
        number_of(scope, DW_AT_decl_line).value_or(number_of(member, DW_AT_decl_line).value_or(0));
    return is_lambda ? fmt::format("{{lambda:{}}}", line) : "{unnamed type}";
  }

  Units units_;
  std::map<const void*, SourceFrame> descriptions_;
  std::map<std::pair<std::string, Dwarf_CU*>, std::vector<Dwarf_Die>> definitions_;
};

DebugInfo::DebugInfo(const LoadedModule& module, const DebugFiles& files, const SymbolOptions& options)
    : reader_(std::make_unique<Reader>(module, files, options)) {}

DebugInfo::~DebugInfo() = default;

std::vector<SourceFrame> DebugInfo::frames_at(Address address) { return reader_->frames_at(address); }

std::vector<SourceFrame> DebugInfo::frames_as(std::string_view symbol, Address address, bool across_units) {
  return reader_->frames_as(symbol, address, across_units);
}

SourceFrame DebugInfo::callee_at(Address address) { return reader_->callee_at(address); }

std::string_view DebugInfo::producer_at(Address address) {
  const std::vector<Dwarf_Die> chain = reader_->units().functions_at(address);
  return chain.empty() ? "" : text_of(root_of(chain[0].cu), DW_AT_producer);
}

std::vector<std::vector<AddressRange>> DebugInfo::inlined_ranges_at(Address address) {
  const std::vector<Dwarf_Die> chain = reader_->units().functions_at(address);
  std::vector<std::vector<AddressRange>> ranges;
  for (std::size_t at = chain.size(); at-- > 1;) ranges.push_back(ranges_of(chain[at]));
  return ranges;
}

std::map<std::int64_t, std::uint32_t> DebugInfo::scalars_at(Address address,
                                                            std::optional<std::int64_t> frame_pointer) {
  const std::vector<Dwarf_Die> chain = reader_->units().functions_at(address);
  if (chain.empty()) return {};
  return scalars_in_frame(chain[0], address, frame_pointer);
}

const std::set<std::string>& DebugInfo::problems() const { return reader_->units().problems(); }

}  // namespace stackshot
