// Recognises CPython in a module.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/runtimes/python/reader.hpp"
#include "stackshot/runtimes/variables.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

class Symbols {
 public:
  Symbols(const PlacedModule& placed, const ProcessView& process) : placed_(placed), process_(process) {}

  std::optional<ElfSymbol> find(std::string_view name) const {
    const ElfFile& elf = *placed_.module->elf;
    if (const auto exported = exported_symbol(elf, name)) return exported;
    // A program that has Python linked in need not export it. The section spares others the search.
    if (elf.section(".PyRuntime") == nullptr) return std::nullopt;
    return search_symbols(elf, [&](std::string_view other) { return other == name; });
  }

  Address variable(std::string_view name) const {
    if (const auto exported = exported_variable(placed_, process_, name)) return *exported;
    const auto symbol = find(name);
    return symbol ? placed_.bias + symbol->range.start : 0;
  }

  /// From the file, since the process may be running another program by now.
  std::string_view initial_value(std::string_view name) const {
    const auto symbol = find(name);
    return symbol ? placed_.module->elf->loaded_from(symbol->range.start) : std::string_view();
  }

  /// As PY_VERSION_HEX, or 0. Before Py_Version, a function that was new in each release tells.
  std::uint64_t version() const {
    if (const std::string_view version = initial_value("Py_Version"); !version.empty())
      return value_at<std::uint64_t>(version, 0).value_or(0);
    return find("Py_NewRef") ? 0x030a00f0 : find("PyCMethod_New") ? 0x030900f0 : 0;
  }

 private:
  const PlacedModule& placed_;
  const ProcessView& process_;
};

/// In a program that has Python linked in, what is Python's: the functions with its names, and what the
/// linker put between two of those.
std::vector<AddressRange> interpreters_code(const LoadedModule& module) {
  if (is_interpreter_file(module.path)) return {{0, UINT64_MAX}};
  std::map<Address, std::pair<Address, bool>> functions;
  visit_symbols(*module.elf, [&](std::string_view name, const ElfSymbol& symbol) {
    const bool is_pythons = name.starts_with("Py") || name.starts_with("_Py");
    if (symbol.is_function && (is_pythons || symbol.is_global))
      functions[symbol.range.start] = {symbol.range.end, is_pythons};
    return true;
  });
  std::vector<AddressRange> code;
  bool follows_pythons = false;
  for (const auto& [start, function] : functions) {
    const auto& [end, is_pythons] = function;
    if (is_pythons && !follows_pythons) code.push_back({start, end});
    if (is_pythons) code.back().end = end;
    follows_pythons = is_pythons;
  }
  return code;
}

}  // namespace

std::unique_ptr<Runtime> find_python(AddressSpace& space, const PlacedModule& module, bool with_arguments) {
  const ElfFile& elf = *module.module->elf;
  const Symbols symbols(module, space.process());
  if (exported_symbol(elf, "pypy_main_startup")) {
    space.remarks().notes.insert(fmt::format(
        "{} is PyPy, whose frames cannot be read, so only native frames are shown. For Python's lines, run "
        "the script with CPython.",
        module.module->path));
    return nullptr;
  }
  const auto evaluator = symbols.find("_PyEval_EvalFrameDefault");
  if (!evaluator && !symbols.find("PyEval_EvalFrameEx") && elf.section(".PyRuntime") == nullptr)
    return nullptr;

  const Address runtime = symbols.variable("_PyRuntime");
  const Address code_type = symbols.variable("PyCode_Type");
  const std::uint64_t version = symbols.version();
  const auto layout = python::layout_of(version, symbols.initial_value("_PyRuntime"));
  const std::string& path = module.module->path;
  if (!evaluator || runtime == 0 || code_type == 0 || !layout) {
    space.remarks().notes.insert(fmt::format(
        "{} holds {}, so only native frames are shown. Python frames need a release from 3.{} to 3.{} that "
        "exports its symbols.",
        path,
        version == 0
            ? "a Python that is not known"
            : fmt::format("Python {}.{}, in a build that is not known", version >> 24, version >> 16 & 0xff),
        python::kOldestMinor, python::kNewestMinor));
    return nullptr;
  }
  log_decision("{}: reading the frames of Python 3.{}", path, layout->minor);
  const AddressRange span = elf.span();
  return python::make_reader(space,
                             {.module = module.module,
                              .bias = module.bias,
                              .layout = *layout,
                              .runtime = runtime,
                              .code_type = code_type,
                              .loaded = {module.bias + span.start, module.bias + span.end},
                              .evaluator = evaluator->range,
                              .code = interpreters_code(*module.module),
                              .collect = symbols.find("PyGC_Collect").value_or(ElfSymbol()).range.start},
                             with_arguments);
}

}  // namespace stackshot
