// Recognises R in a module, and the modules that Rcpp builds.

#include <fmt/format.h>

#include <filesystem>

#include "stackshot/arch/code.hpp"
#include "stackshot/runtimes/interpreter.hpp"
#include "stackshot/runtimes/r/reader.hpp"
#include "stackshot/runtimes/variables.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

/// sourceCpp() compiles a copy of the user's file in a folder that R deletes as it exits.
void keep_rcpp_sources(AddressSpace& space, const LoadedModule& module) {
  const fs::path folder = fs::path(module.path).parent_path();
  if (!folder.filename().string().starts_with("sourcecpp_")) return;
  for (const std::string& name : module.door.list(folder, SIZE_MAX)) {
    const fs::path path = folder / name;
    if (path.extension() == ".o" || path.extension() == ".so") continue;
    if (auto text = read_script(module, path)) space.remarks().sources.try_emplace(path, std::move(*text));
  }
}

/// R keeps its version in no variable. It is that of the base package, under lib/libR.so's or bin/exec/R's
/// home.
std::string version_of(const LoadedModule& module) {
  fs::path home = fs::path(module.path).parent_path().parent_path();
  if (home.filename() == "bin") home = home.parent_path();
  const std::string description = read_script(module, home / "library/base/DESCRIPTION").value_or("");
  constexpr std::string_view kField = "Version:";
  for (const std::string_view line : split_lines(description)) {
    if (line.starts_with(kField)) return std::string(trim(line.substr(kField.size())));
  }
  return {};
}

/// The zero-filled variables that a function may refer to.
std::vector<Address> variables_near(const PlacedModule& placed, AddressRange function) {
  const ElfFile& elf = *placed.module->elf;
  const Section* variables = elf.section(".bss");
  const std::string_view code = elf.loaded_from(function.start).substr(0, function.end - function.start);
  std::vector<Address> found;
  for (const Address target : arch::addresses_in(code, function.start)) {
    if (variables != nullptr && variables->range().contains(target) && target % sizeof(Address) == 0)
      found.push_back(placed.bias + target);
  }
  return found;
}

/// The collector has no name in a stripped R. It is what R_gc() calls first.
Address collector_in(const ElfFile& elf) {
  const AddressRange entry = exported_symbol(elf, "R_gc").value_or(ElfSymbol()).range;
  const Section* code = elf.section(".text");
  Address collector = 0;
  arch::for_each_transfer(
      slice(elf.loaded_from(entry.start), 0, entry.end - entry.start), entry.start,
      [&](const arch::Transfer& transfer) {
        if (collector == 0 && transfer.is_call && code != nullptr && code->range().contains(transfer.target))
          collector = transfer.target;
      });
  return collector;
}

}  // namespace

std::unique_ptr<Runtime> find_r(AddressSpace& space, const PlacedModule& module, bool with_arguments) {
  const ElfFile& elf = *module.module->elf;
  keep_rcpp_sources(space, *module.module);
  const auto main_loop = exported_symbol(elf, "run_Rmainloop");
  if (!main_loop) return nullptr;

  const std::string version = version_of(*module.module);
  const std::vector<std::string_view> numbers = split(version, '.');
  const int minor =
      numbers.size() == 3 && numbers[0] == "4" ? parse_integer<int>(numbers[1]).value_or(-1) : -1;
  const auto variable = [&](std::string_view name) {
    return exported_variable(module, space.process(), name);
  };
  const auto context = variable("R_GlobalContext");
  const auto srcref = variable("R_Srcref");
  const auto global = variable("R_GlobalEnv");
  const auto base = variable("R_BaseNamespace");
  if (minor < 0 || minor > r::kNewestMinor || !context || !srcref || !global || !base) {
    space.remarks().notes.insert(fmt::format(
        "{} holds {}, so only native frames are shown. R frames need a release from 4.0 to 4.{}.",
        module.module->path,
        version.empty() ? "an R whose version is not known" : fmt::format("R {}", version), r::kNewestMinor));
    return nullptr;
  }
  log_decision("{}: reading the frames of R {}", module.module->path, version);
  const AddressRange span = elf.span();
  const AddressRange saver = exported_symbol(elf, "Rf_begincontext").value_or(ElfSymbol()).range;
  return r::make_reader(space, {.module = module.module,
                                .minor = minor,
                                .loaded = {module.bias + span.start, module.bias + span.end},
                                .main_loop = main_loop->range,
                                .collector = collector_in(elf),
                                .context = *context,
                                .srcref = *srcref,
                                .global_environment = *global,
                                .base_namespace = *base,
                                .protect_stack = variable("R_PPStack").value_or(0),
                                .protect_count = variable("R_PPStackTop").value_or(0),
                                .operands_end = variable("R_BCNodeStackTop").value_or(0),
                                .saved_variables = variables_near(module, saver),
                                .with_arguments = with_arguments});
}

}  // namespace stackshot
