#include "harness/truth.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "harness/paths.hpp"
#include "stackshot/arch/stop.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/unwind/unwinder.hpp"

namespace stackshot::test {
namespace {

Descriptor copy_without_tables(const std::string& path) {
  std::string file = contents_of(path);
  const auto header = *value_at<Elf64_Ehdr>(file, 0);
  for (std::size_t number = 0; number < header.e_phnum; ++number) {
    const std::size_t at = header.e_phoff + number * sizeof(Elf64_Phdr);
    if (value_at<Elf64_Phdr>(file, at)->p_type == PT_GNU_EH_FRAME)
      std::memset(&file[at], 0, sizeof(Elf64_Phdr));
  }
  const auto names = *value_at<Elf64_Shdr>(file, header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr));
  for (std::size_t at = names.sh_offset; (at = file.find("_frame", at)) < names.sh_offset + names.sh_size;)
    file[at] = '-';
  Descriptor copy(::memfd_create("without-tables", MFD_CLOEXEC));
  if (!write_all(copy.get(), file)) throw std::runtime_error("cannot copy " + path);
  return copy;
}

class WithoutTables final : public ProcessView {
 public:
  explicit WithoutTables(const ProcessView& real) : real_(real) {}

  pid_t pid() const override { return real_.pid(); }
  pid_t own_id_of(pid_t tid) const override { return real_.own_id_of(tid); }
  uid_t owner() const override { return real_.owner(); }
  std::vector<pid_t> threads() const override { return real_.threads(); }
  std::vector<Mapping> mappings() const override { return real_.mappings(); }
  std::string program_path() const override { return real_.program_path(); }
  std::string auxiliary_vector() const override { return real_.auxiliary_vector(); }
  Address initial_sp() const override { return real_.initial_sp(); }
  std::size_t read_some(Address address, std::span<char> buffer) const override {
    return real_.read_some(address, buffer);
  }
  std::vector<Descriptor> files_behind(const Mapping& mapping) const override {
    std::vector<Descriptor> files;
    files.push_back(copy_without_tables(mapping.path));
    return files;
  }

 private:
  const ProcessView& real_;
};

struct Walker {
  explicit Walker(const ProcessView& process) : space(process, finder, remarks) { space.refresh(); }
  Walk walk(const Snapshot& snapshot) { return unwinder.walk(snapshot, space, 0); }

  ModuleFinder finder;
  Remarks remarks;
  AddressSpace space;
  Unwinder unwinder;
};

bool agree(const arch::Registers& found, const arch::Registers& truth) {
  for (int number = 0; number < arch::kRegisterCount; ++number) {
    if (found.get(number) && truth.get(number) && found.get(number) != truth.get(number)) return false;
  }
  return true;
}

void add(Comparison& comparison, const Walk& found, const Walk& truth) {
  for (const auto& module : found.stack.modules) {
    if (module->path.starts_with('/') && module->elf->section(".eh_frame") != nullptr)
      throw std::runtime_error("the tables of " + module->path + " are not hidden");
  }
  const auto right = static_cast<std::size_t>(
      std::ranges::mismatch(found.registers, truth.registers, agree).in1 - found.registers.begin());
  const bool is_cut = found.stack.end == StackEnd::cut;
  const bool is_wrong = right < found.registers.size() || (!is_cut && right < truth.registers.size());
  ++comparison.samples;
  comparison.whole += !is_cut && !is_wrong ? 1 : 0;
  comparison.wrong += is_wrong ? 1 : 0;
  comparison.frames += static_cast<long>(truth.stack.frames.size());
  comparison.places.emplace(truth.stack.frames[0].module->path, truth.stack.frames[0].address);
  if (!is_cut && !is_wrong) return;
  const RawFrame& last = truth.stack.frames[std::max<std::size_t>(right, 1) - 1];
  ++comparison.faults[fmt::format("{} after {}+{:#x}", is_wrong ? "WRONG" : "cut", last.module->path,
                                  last.address)];
}

}  // namespace

std::string Comparison::text() const {
  std::string text = fmt::format("{} samples of {} frames at {} places: {} whole, {} wrong\n", samples,
                                 frames, places.size(), whole, wrong);
  constexpr std::size_t kShown = 12;
  std::vector<std::pair<std::string, long>> worst(faults.begin(), faults.end());
  std::ranges::sort(worst, {}, [](const auto& fault) { return std::pair(fault.first[0], -fault.second); });
  worst.resize(std::min(worst.size(), kShown));
  for (const auto& [place, count] : worst) text += fmt::format("  {} {}\n", count, place);
  return text;
}

Comparison compare_with_truth(pid_t pid, long samples, Stops stops) {
  const LiveProcess process = *LiveProcess::open(pid);
  const WithoutTables hidden(process);
  Walker with_tables(process);
  Walker without_tables(hidden);
  if (::ptrace(PTRACE_SEIZE, pid, 0, 0) != 0) throw std::runtime_error("cannot trace the target");
  ::ptrace(PTRACE_INTERRUPT, pid, 0, 0);

  Comparison comparison;
  std::string stack(std::size_t{1} << 20, '\0');
  for (arch::KernelRegisters kernel, last; comparison.samples < samples; last = kernel) {
    const auto stopped = ::waitpid(pid, nullptr, __WALL) == pid ? arch::read_registers(pid) : std::nullopt;
    if (!stopped) throw std::runtime_error("the target has ended");
    kernel = *stopped;
    const Address start = kernel.all().sp() - arch::kRedZone;
    const Snapshot snapshot{.taken = Clock::now(),
                            .registers = kernel.all(),
                            .stacks = {{start, stack.substr(0, process.read_some(start, stack))}}};
    ::ptrace(stops == Stops::at_random ? PTRACE_CONT : PTRACE_SINGLESTEP, pid, 0, 0);
    // On a busy machine it may not have run at all.
    if (std::memcmp(&kernel.raw, &last.raw, sizeof kernel.raw) != 0) {
      const Walk truth = with_tables.walk(snapshot);
      if (truth.stack.end == StackEnd::complete) {
        add(comparison, without_tables.walk(snapshot), truth);
      } else {
        with_tables.space.refresh();
        without_tables.space.refresh();
      }
    } else if (stops == Stops::at_random) {
      ::usleep(100);
    }
    if (stops == Stops::at_random) ::ptrace(PTRACE_INTERRUPT, pid, 0, 0);
  }
  ::waitpid(pid, nullptr, __WALL);
  ::ptrace(PTRACE_DETACH, pid, 0, 0);
  return comparison;
}

}  // namespace stackshot::test
