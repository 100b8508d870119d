#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>

#include "input.hpp"
#include "stackshot/runtimes/python/reader.hpp"
#include "stackshot/runtimes/r/reader.hpp"

using namespace stackshot;

namespace {

// The input is all of a process's memory. interpreters.seed knows these places too.
constexpr Address kMemory = 0x10000;
constexpr Address kVariables = kMemory + 0x10;
constexpr AddressRange kStack = {kMemory + 0x400, kMemory + 0x800};
constexpr Address kCodeType = 0x7777;
constexpr AddressRange kCode = {0x1000, 0x2000};
constexpr pid_t kThread = 7;

class Image : public ProcessView {
 public:
  explicit Image(std::string_view bytes) : bytes_(bytes) {}

  pid_t pid() const override { return kThread; }
  pid_t own_id_of(pid_t tid) const override { return tid; }
  uid_t owner() const override { return 0; }
  std::vector<pid_t> threads() const override { return {kThread}; }
  std::vector<Mapping> mappings() const override { return {}; }
  std::string program_path() const override { return {}; }
  std::string auxiliary_vector() const override { return {}; }
  Address initial_sp() const override { return kStack.end; }
  std::vector<Descriptor> files_behind(const Mapping& /*mapping*/) const override { return {}; }

  std::size_t read_some(Address address, std::span<char> buffer) const override {
    const std::string_view bytes = slice(bytes_, address - kMemory, buffer.size());
    std::ranges::copy(bytes, buffer.begin());
    return bytes.size();
  }

 private:
  std::string_view bytes_;
};

std::unique_ptr<Runtime> reader_for(int choice, AddressSpace& space,
                                    std::shared_ptr<const LoadedModule> module) {
  if (choice <= r::kNewestMinor) {
    return r::make_reader(space, {std::move(module),
                                  choice,
                                  kCode,
                                  kCode,
                                  0,
                                  kVariables,
                                  kVariables + 8,
                                  kVariables + 16,
                                  kVariables + 24,
                                  kVariables + 48,
                                  kVariables + 56,
                                  kVariables + 64,
                                  {kVariables + 32, kVariables + 40},
                                  true});
  }
  const auto layout = python::layout_of(0x030000f0 | static_cast<std::uint64_t>(choice) << 16,
                                        space.process().memory(kVariables, python::kPublishedBytes));
  if (!layout) return nullptr;
  return python::make_reader(
      space, {std::move(module), 0, *layout, kVariables, kCodeType, kCode, kCode, {kCode}}, true);
}

}  // namespace

// The first byte is the minor version of R or Python, and the second says whether the native stack is cut.
void fuzz(std::string_view input) {
  if (input.size() < 2) return;
  const Image process(input);
  ModuleFinder finder;
  Remarks remarks;
  AddressSpace space(process, finder, remarks);
  const auto module = std::make_shared<const LoadedModule>();
  const auto reader = reader_for(input[0] & 15, space, module);
  if (!reader) return;
  // The second pass reads by the first one's footprint.
  for (int pass = 0; pass < 2; ++pass) {
    Snapshot snapshot;
    snapshot.registers = {kCode.start, kStack.start};
    snapshot.call = arch::Syscall{SYS_futex, {process.value<Address>(kMemory + 8).value_or(0)}};
    snapshot.stacks = {
        {kStack.start, std::string(slice(input, kStack.start - kMemory, kStack.end - kStack.start))}};
    Walk walk;
    walk.stack.end = input[1] != 0 ? StackEnd::cut : StackEnd::complete;
    for (Address sp = kStack.start; sp <= kStack.end; sp += 0x100) {
      walk.stack.frames.push_back({module.get(), kCode.start, sp != kStack.start});
      walk.registers.emplace_back(kCode.start, sp);
    }
    reader->copy(kThread, snapshot);
    Findings findings;
    reader->read(kThread, snapshot, walk, findings);
    if (findings.holder) findings.holder();
    const auto& scripts = walk.stack.scripts;
    if (!std::ranges::is_sorted(scripts, {}, &ScriptFrame::native_level) ||
        std::ranges::any_of(scripts, [&](const ScriptFrame& frame) {
          return !frame.function || frame.native_level > walk.stack.frames.size();
        }))
      std::abort();
  }
}
