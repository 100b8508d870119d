#include "stackshot/values/module_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/arch/code.hpp"
#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/knowledge/ownership.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/unwind/machine_code.hpp"

namespace stackshot::values {
namespace {

constexpr std::size_t kMostAddresses = 20'000;
constexpr int kLongestChainOfJumps = 3;
constexpr Address kReachOfCopies = 256;

bool has_either(Dwarf_Die entry, unsigned standard, unsigned gnu) {
  return own_attribute(entry, standard) || own_attribute(entry, gnu);
}

std::vector<Dwarf_Die> formal_parameters(Dwarf_Die function) {
  std::vector<Dwarf_Die> parameters;
  for (const Dwarf_Die& child : children_of(function)) {
    const bool is_pack = tag_of(child) == DW_TAG_GNU_formal_parameter_pack;
    for (const Dwarf_Die& one : is_pack ? children_of(child) : std::vector{child}) {
      if (tag_of(one) == DW_TAG_formal_parameter) parameters.push_back(one);
    }
  }
  return parameters;
}

Dwarf_Die abstract_of(Dwarf_Die entry) {
  for (int step = 0; step < kLongestChain; ++step) {
    const auto origin = target_of(own_attribute(entry, DW_AT_abstract_origin));
    if (!origin) break;
    entry = *origin;
  }
  return entry;
}

bool is_fortran(Dwarf_CU* unit) {
  const Dwarf_Word language = number_of(root_of(unit), DW_AT_language).value_or(0);
  constexpr Dwarf_Word kFortran18 = 0x2d;
  return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
         language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08 || language == kFortran18;
}

/// gcc writes its flags down. clang describes all calls only when it optimizes. Either may optimize one
/// function alone, and only then has a variable a list of locations.
bool is_optimized(Dwarf_Die function, std::string_view producer, bool is_by_gcc) {
  if (!is_by_gcc) return has_either(function, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites);
  const std::size_t level = producer.rfind(" -O");
  if (level != std::string_view::npos && !producer.substr(level).starts_with(" -O0")) return true;
  return std::ranges::any_of(children_of(function), [](Dwarf_Die child) {
    const auto location = own_attribute(child, DW_AT_location);
    return location && (location->form == DW_FORM_sec_offset || location->form == DW_FORM_loclistx);
  });
}

}  // namespace

ModuleCode::ModuleCode(const LoadedModule& module, DebugFiles files, SymbolOptions options)
    : module_(module),
      files_(std::move(files)),
      options_(std::move(options)),
      units_(module, files_, options_, Units::Locations::needed),
      rules_(*module.elf) {}

bool ModuleCode::is_intact() const {
  return module_.elf->is_intact() && (!files_.separate || files_.separate->is_intact()) &&
         (!files_.shared || files_.shared->is_intact());
}

void ModuleCode::make_room() {
  if (addresses_.size() < kMostAddresses) return;
  addresses_.clear();
  functions_.clear();
}

const SymbolTable& ModuleCode::symbols() {
  if (!symbols_) symbols_.emplace(std::vector{&files_.with_dwarf(module_)});
  return *symbols_;
}

const CodeFacts* ModuleCode::facts_at(Address address, bool is_call) {
  const auto [known, is_new] = addresses_.try_emplace({address, is_call});
  CodeFacts& code = known->second;
  const std::vector<Dwarf_Die> chain = is_new ? units_.functions_at(address) : std::vector<Dwarf_Die>();
  if (chain.empty()) return code.function != nullptr ? &code : nullptr;

  const FunctionFacts& function = facts_of(chain[0]);
  Address end = 0;
  code = {&function, address, rules_.at(address, end) == function.body_rule};
  for (const Dwarf_Die& scope : chain) {
    code.scopes.push_back(
        {.entry = scope, .parameters = is_own(scope) ? parameters_of(scope) : std::vector<Parameter>()});
    if (!function.is_optimized) mark_progress(code.scopes.back(), code);
  }
  if (!is_call) return &code;
  if (const auto call = function.calls.find(address + 1); call != function.calls.end())
    code.call_site = call->second;
  const Address reach = address >= function.start ? std::min(address - function.start, kReachOfCopies) : 0;
  code.code_before_call = module_.elf->loaded_from(address - reach).substr(0, reach);
  code.called_address = MachineCode(*module_.elf).call_ending_at(address + 1).value_or(arch::Call()).target;
  if (code.called_address) code.called_through_plt = plt_target(*module_.elf, *code.called_address);
  return &code;
}

const FunctionFacts& ModuleCode::facts_of(Dwarf_Die function) {
  const auto [known, is_new] = functions_.try_emplace(function.addr);
  FunctionFacts& facts = known->second;
  if (!is_new) return facts;
  const std::vector<AddressRange> ranges = ranges_of(function);
  const std::string_view producer = text_of(root_of(function.cu), DW_AT_producer);
  facts.entry = function;
  facts.start = ranges.at(0).start;
  if (const Symbol* symbol = symbols().find(facts.start);
      symbol != nullptr && symbol->range.start == facts.start)
    facts.symbol = symbol->name;
  facts.is_by_gcc = producer.starts_with("GNU ");
  facts.is_fortran = is_fortran(function.cu) || is_fortran(abstract_of(function).cu);
  facts.is_optimized = is_optimized(function, producer, facts.is_by_gcc);
  facts.may_reenter = may_jump_to(facts.start, function, 0);
  facts.body_rule = rules_.of_body(ranges);
  for (const Dwarf_Die& part : parts_of(function)) {
    if (const auto address = return_address_of(part)) facts.calls.emplace(*address, part);
  }
  return facts;
}

bool ModuleCode::may_jump_to(Address start, Dwarf_Die function, int depth) {
  if (!has_either(function, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites) &&
      !has_either(function, DW_AT_call_all_tail_calls, DW_AT_GNU_all_tail_call_sites)) {
    return true;
  }
  return std::ranges::any_of(parts_of(function), [&](Dwarf_Die part) {
    if (!has_either(part, DW_AT_call_tail_call, DW_AT_GNU_tail_call)) return false;
    const auto callee = callee_of(part);
    if (!callee || depth == kLongestChainOfJumps) return true;
    std::optional<Address> target;
    if (const auto ranges = ranges_of(*callee); !ranges.empty()) {
      target = ranges[0].start;
    } else {
      const std::string_view symbol = linkage_name_of(*callee);
      const Symbol* found = symbols().named(symbol.empty() ? text_of(*callee, DW_AT_name) : symbol);
      // One that is defined elsewhere, as free is, does not jump back into this module.
      if (found == nullptr) return !own_attribute(*callee, DW_AT_declaration);
      target = found->range.start;
    }
    const std::vector<Dwarf_Die> chain = units_.functions_at(*target);
    return target == start || chain.empty() || may_jump_to(start, chain[0], depth + 1);
  });
}

/// Where the line table does not mark the prologue's end, that is at its second address, as in gdb. gfortran
/// goes on to work out bounds, on the procedure's last line and on those of its heading, which has at most a
/// line for each parameter.
void ModuleCode::mark_progress(Scope& scope, const CodeFacts& code) {
  const std::vector<AddressRange> ranges = ranges_of(scope.entry);
  std::vector<LineRow> rows;
  if (!ranges.empty()) rows = units_.lines_of(units_.unit_at(code.address)).rows_in(ranges[0]);
  const auto has_reached = [&](auto is_wanted) {
    const auto row = std::ranges::find_if(rows, is_wanted);
    return code.has_body_frame && row != rows.end() && code.address >= row->address;
  };
  const bool is_marked = std::ranges::any_of(rows, &LineRow::ends_prologue);
  scope.is_past_prologue = has_reached(
      [&](const LineRow& row) { return is_marked ? row.ends_prologue : row.address > ranges[0].start; });
  const Dwarf_Word heading =
      number_of(scope.entry, DW_AT_decl_line).value_or(0) + formal_parameters(scope.entry).size();
  scope.has_bounds =
      has_reached([&](const LineRow& row) { return row.line > heading && row.line != rows.back().line; });
}

/// Errs towards yes. The whole recording decides, once there is one.
bool ModuleCode::is_own(Dwarf_Die scope) {
  const std::string file = units_.source_line(scope, DW_AT_decl_file, DW_AT_decl_line).file;
  if (file.empty()) return true;
  const auto [known, is_new] = own_files_.try_emplace(file);
  if (!is_new) return known->second;
  Recording alone;
  alone.modules = {{.path = module_.path}};
  alone.files = {{.path = map_source_path(module_.door.without_dots(file), options_), .checksum = 0}};
  alone.functions = {{.name = "main", .file = 0}};
  alone.frames = {{.file = 0, .line = 1}};
  return known->second = find_own_frames(alone, {})[0];
}

/// The abstract entry has them all and in order. A copy has those that are left, with their locations.
std::vector<Parameter> ModuleCode::parameters_of(Dwarf_Die scope) {
  const std::vector<Dwarf_Die> copies = formal_parameters(scope);
  std::vector<Parameter> parameters;
  std::map<std::string_view, int> uses;
  for (const Dwarf_Die& declared : formal_parameters(abstract_of(scope))) {
    const std::string_view name = text_of(declared, DW_AT_name);
    // The compiler's own, such as a Fortran string's length.
    if (name.empty() || (attribute_of(declared, DW_AT_artificial) && (name[0] == '_' || name[0] == '.')))
      continue;
    const auto copy =
        std::ranges::find(copies, declared.addr, [](Dwarf_Die one) { return abstract_of(one).addr; });
    const int use = uses[name]++;  // Those of a pack share a name.
    parameters.push_back({printable(name) + (use > 0 ? fmt::format("#{}", use) : ""),
                          copy != copies.end() ? std::optional(*copy) : std::nullopt,
                          &types_.of(copy != copies.end() ? *copy : declared)});
  }
  return parameters;
}

}  // namespace stackshot::values
