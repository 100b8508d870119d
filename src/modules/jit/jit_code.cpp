#include "stackshot/modules/jit/jit_code.hpp"

#include <algorithm>
#include <array>

#include "stackshot/support/files.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

struct Advice {
  std::string_view file;  // A file's name up to its first dot.
  std::string_view for_names;
  std::string_view for_lines;
};

constexpr std::string_view kNodeAdvice =
    "JavaScript functions have no names: run node with --perf-basic-prof --interpreted-frames-native-stack.";
constexpr std::array kAdvice = {
    Advice{"node", kNodeAdvice},
    Advice{"libnode", kNodeAdvice},
    Advice{"libjulia", "Julia's compiled functions have no names: run it with ENABLE_GDBLISTENER=1."},
    Advice{"libllvmlite", "numba's functions have no names: run it with NUMBA_DEBUGINFO=1.",
           "numba's functions have no lines: run it with NUMBA_DEBUGINFO=1."},
    Advice{"libjvm",
           "Java's compiled methods have no names: run java with -XX:+PreserveFramePointer, and `jcmd PID "
           "Compiler.perfmap` just before you record."},
    Advice{"libcoreclr", ".NET's compiled methods have no names: run it with DOTNET_PerfMapEnabled=1."},
};

}  // namespace

std::shared_ptr<CodeRegion> JitCode::region_at(Address address, Time moment) {
  bool has_names = false;
  // An object also has lines and an unwind table, so it comes first.
  for (auto& [file, list] : lists_) {
    if (auto region = list ? list->region_at(address, moment) : nullptr) {
      if (region->placed.module->elf->section(".debug_line") == nullptr)
        remarks_->notes.insert(advice_for_lines_.begin(), advice_for_lines_.end());
      return region;
    }
    has_names |= list && list->has_names();
  }
  auto region = perf_map_.region_at(address, moment);
  if (!has_names && !perf_map_.has_names())
    remarks_->notes.insert(advice_for_names_.begin(), advice_for_names_.end());
  return region;
}

void JitCode::update(const std::vector<Mapping>& mappings) {
  decltype(lists_) lists;
  for (const Mapping& mapping : mappings) {
    if (!mapping.executable || mapping.inode == 0) continue;
    const std::pair key(mapping.range.start, mapping.inode);
    if (lists.insert(lists_.extract(key)).inserted) continue;

    auto& list = lists[key];
    const auto [module, bias] = finder_->find(*process_, mapping, mappings);
    if (const auto descriptor = module->elf ? find_jit_descriptor(*module->elf) : std::nullopt) {
      log_decision("process {}: {} has a list of a JIT's objects", process_->pid(), mapping.path);
      list.emplace(*process_, bias + *descriptor);
    }
    const std::string_view name = base_name(mapping.path);
    const auto* advice = std::ranges::find(kAdvice, name.substr(0, name.find('.')), &Advice::file);
    if (advice != kAdvice.end()) advice_for_names_.emplace(advice->for_names);
    if (advice != kAdvice.end() && !advice->for_lines.empty()) advice_for_lines_.emplace(advice->for_lines);
  }
  lists_ = std::move(lists);
}

}  // namespace stackshot
