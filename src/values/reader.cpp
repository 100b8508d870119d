#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "stackshot/support/verbose.hpp"
#include "stackshot/values/arguments.hpp"
#include "stackshot/values/module_code.hpp"

namespace stackshot {
namespace values {
namespace {

/// For one module in one snapshot, from the innermost frame outwards.
constexpr std::size_t kMostFrames = 128;
constexpr std::size_t kMostValues = 512;
/// For all the values that wait to be saved.
constexpr std::size_t kMostBytes = std::size_t{128} << 20;

/// What the readers of all processes share.
class Library {
 public:
  explicit Library(SymbolOptions options) : options_(std::move(options)) { options_.debuginfod = false; }

  /// Null for a module that has no DWARF, or is the system's.
  ModuleCode* code_of(const std::shared_ptr<const LoadedModule>& module) {
    if (const auto known = modules_.find(module); known != modules_.end()) return known->second.get();
    std::erase_if(modules_, [](const auto& entry) { return entry.first.expired(); });
    std::unique_ptr<ModuleCode>& code = modules_[module];
    const bool is_system = module->path.starts_with("/usr/lib") || module->path.starts_with("/lib");
    if (!module->elf || is_system || !module->elf->is_intact()) return nullptr;
    DebugFiles files = find_debug_files(*module, options_);
    if (has_dwarf(files.with_dwarf(*module)))
      code = std::make_unique<ModuleCode>(*module, std::move(files), options_);
    log_decision("{}: its arguments {} be read", module->path, code ? "can" : "cannot");
    return code.get();
  }

  /// Null where the budget is spent. The bytes count until the last sample that holds them is dropped.
  ModuleValues keep(std::vector<ScopeValues> scopes) {
    std::size_t bytes = 0;
    for (const ScopeValues& scope : scopes) {
      bytes += sizeof scope;
      for (const Argument& one : scope.arguments)
        bytes += sizeof one + one.name.size() + one.value.value_or("").size();
    }
    if (*held_ + bytes > kMostBytes) return nullptr;
    *held_ += bytes;
    const auto kept = std::make_shared<Kept>(std::move(scopes), bytes, held_);
    return {kept, &kept->scopes};
  }

 private:
  using Counter = std::shared_ptr<std::atomic<std::size_t>>;

  struct Kept {
    Kept(std::vector<ScopeValues> values, std::size_t size, Counter counter)
        : scopes(std::move(values)), bytes(size), held(std::move(counter)) {}
    Kept(const Kept&) = delete;
    ~Kept() { *held -= bytes; }

    std::vector<ScopeValues> scopes;
    std::size_t bytes;
    Counter held;
  };

  SymbolOptions options_;
  Counter held_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::map<std::weak_ptr<const LoadedModule>, std::unique_ptr<ModuleCode>, std::owner_less<>> modules_;
};

/// The frames of one walk that have DWARF, each linked to its caller.
class Activations {
 public:
  Activations(Library& library, const Walk& walk, Moment& moment, std::size_t count) : frames_(count) {
    std::map<const LoadedModule*, std::pair<ModuleCode*, Address>> modules;
    for (const auto& region : walk.regions) {
      const auto& [module, bias] = region->placed;
      ModuleCode* code = library.code_of(module);
      if (code == nullptr || !code->is_intact()) continue;
      code->make_room();
      modules[module.get()] = {code, bias};
      if (const Section* constants = module->elf->section(".rodata"))
        moment.add_constants(constants->address + bias, constants->bytes);
    }
    std::vector<std::size_t> inner(count);
    for (std::size_t level = 1; level < count; ++level)
      inner[level] = walk.stack.frames[level].is_call ? inner[level - 1] : level;
    for (std::size_t level = count; level-- > 0;) {
      const RawFrame& raw = walk.stack.frames[level];
      const auto [code, bias] = modules[raw.module];
      const CodeFacts* facts = code != nullptr && raw.role == FrameRole::plain
                                   ? code->facts_at(raw.address, raw.is_call)
                                   : nullptr;
      if (facts == nullptr) continue;
      const bool has_caller = level + 1 < walk.registers.size();
      const Activation::State state{&walk.registers[level],
                                    has_caller ? std::optional(walk.registers[level + 1].sp()) : std::nullopt,
                                    bias,
                                    &walk.registers[inner[level]],
                                    inner[level] == 0,
                                    raw.is_call};
      frames_[level].emplace(moment, *facts, state, level + 1 < count ? at(level + 1) : nullptr);
    }
  }

  Activation* at(std::size_t level) { return frames_[level] ? &*frames_[level] : nullptr; }

 private:
  std::vector<std::optional<Activation>> frames_;
};

/// Reads the frames of one module.
class Reader : public Runtime {
 public:
  Reader(std::shared_ptr<Library> library, AddressSpace& space, const LoadedModule* module)
      : library_(std::move(library)), space_(&space), module_(module) {}

  bool wants_vector_registers() const override { return true; }

  void read(pid_t /*tid*/, const Snapshot& snapshot, Walk& walk, Findings& findings) override {
    const std::vector<RawFrame>& frames = walk.stack.frames;
    const std::size_t known = std::min(frames.size(), walk.registers.size());
    std::vector<std::size_t> levels;
    for (std::size_t level = 0; level < known && levels.size() < kMostFrames; ++level) {
      if (frames[level].module == module_) levels.push_back(level);
    }
    if (levels.empty()) return;
    Moment moment(snapshot, space_->process());
    Activations activations(*library_, walk, moment, std::min(known, levels.back() + 2));

    std::vector<ScopeValues> scopes;
    std::size_t count = 0;
    for (const std::size_t level : levels) {
      Activation* frame = activations.at(level);
      const std::size_t depths = frame != nullptr ? frame->code().scopes.size() : 0;
      for (std::size_t depth = depths; depth-- > 0 && count < kMostValues;) {
        std::vector<Argument> arguments = arguments_of(*frame, frame->code().scopes[depth]);
        count += arguments.size();
        if (!arguments.empty()) scopes.push_back({frames[level], level, depth, depths, std::move(arguments)});
      }
    }
    if (!scopes.empty()) keep(std::move(scopes), findings);
  }

 private:
  static std::vector<Argument> arguments_of(Activation& frame, const Scope& scope) {
    std::vector<Argument> arguments;
    for (const Parameter& parameter : scope.parameters) {
      auto value = frame.value_of(parameter, scope);
      const bool read_later = value && frame.moment().was_late();
      arguments.push_back({0, parameter.name, std::move(value), read_later});
    }
    return arguments;
  }

  void keep(std::vector<ScopeValues> scopes, Findings& findings) {
    if (ModuleValues kept = library_->keep(std::move(scopes))) {
      findings.details.emplace_back(std::move(kept));
    } else {
      space_->remarks().notes.insert(
          fmt::format("Argument values filled their {} MiB, so later samples have none. Take fewer samples.",
                      kMostBytes >> 20));
    }
  }

  std::shared_ptr<Library> library_;
  AddressSpace* space_;
  const LoadedModule* module_;
};

}  // namespace
}  // namespace values

RuntimeFinder argument_finder(const SymbolOptions& options) {
  return [library = std::make_shared<values::Library>(options)](
             AddressSpace& space, const PlacedModule& placed) -> std::unique_ptr<Runtime> {
    if (library->code_of(placed.module) == nullptr) return nullptr;
    return std::make_unique<values::Reader>(library, space, placed.module.get());
  };
}

}  // namespace stackshot
