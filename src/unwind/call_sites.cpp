#include "stackshot/unwind/call_sites.hpp"

#include <algorithm>

#include "stackshot/arch/code.hpp"

namespace stackshot {
namespace {

constexpr int kLongestChainOfJumps = 3;

std::optional<Address> slot_of_import(const ElfFile& elf, std::string_view name) {
  const Section* relocations = elf.section(".rela.plt");
  const Section* symbols = elf.section(".dynsym");
  const Section* strings = elf.section(".dynstr");
  if (relocations == nullptr || symbols == nullptr || strings == nullptr) return std::nullopt;
  for (ByteReader reader(relocations->bytes); !reader.rest().empty();) {
    const auto relocation = reader.read<Elf64_Rela>();
    const auto symbol =
        value_at<Elf64_Sym>(symbols->bytes, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
    if (symbol && ByteReader(slice(strings->bytes, symbol->st_name)).c_string() == name)
      return relocation.r_offset;
  }
  return std::nullopt;
}

/// Every address in the stub, since only a call tells where it starts.
std::vector<Address> stub_of_import(const ElfFile& elf, std::string_view name) {
  const auto slot = slot_of_import(elf, name);
  const Section* stubs = elf.section(".plt");
  std::vector<Address> stub;
  for (Address at = 0; slot && stubs != nullptr && at < stubs->bytes.size(); at += arch::kDirectCallSize) {
    if (arch::plt_slot(stubs->bytes, stubs->address, stubs->address + at) == slot)
      stub.push_back(stubs->address + at);
  }
  return stub;
}

}  // namespace

const CallSites::Ways& CallSites::to(Address function) {
  const auto [ways, is_new] = own_.try_emplace(function);
  if (is_new) ways->second = search({function});
  return ways->second;
}

const CallSites::Ways& CallSites::to_import(std::string_view name) {
  const auto [ways, is_new] = imported_.try_emplace(std::string(name));
  if (is_new) ways->second = search(stub_of_import(*elf_, name));
  return ways->second;
}

bool CallSites::may_import(const ElfFile& elf, std::string_view name) {
  const Section* strings = elf.section(".dynstr");
  return strings != nullptr && strings->bytes.find(std::string(name) + '\0') != std::string_view::npos;
}

std::vector<std::string_view> CallSites::names_of(Address function) {
  if (!symbols_) symbols_.emplace(std::vector{elf_});
  const Symbol* best = symbols_->find(function);
  if (best == nullptr || best->range.start != function) return {};
  std::vector names = {best->name};
  for (const Symbol& other : symbols_->names_at(function)) {
    if (other.name != best->name) names.push_back(other.name);
  }
  return names;
}

CallSites::Ways CallSites::search(std::vector<Address> entries) {
  Ways ways;
  for (int jumps = 0; !entries.empty() && jumps <= kLongestChainOfJumps; ++jumps) {
    ways.entries.insert(ways.entries.end(), entries.begin(), entries.end());
    std::vector<Address> jumping;
    const auto take = [&](const arch::Transfer& transfer) {
      if (std::ranges::count(entries, transfer.target) == 0) return;
      if (transfer.is_call) return ways.returns.push_back(transfer.end);
      const auto from = table_->function_at(transfer.end - 1);
      if (from &&
          std::ranges::count(ways.entries, from->start) + std::ranges::count(jumping, from->start) == 0)
        jumping.push_back(from->start);
    };
    for (const Segment& segment : elf_->segments()) {
      if (segment.type == PT_LOAD && segment.executable)
        arch::for_each_transfer(segment.bytes, segment.address, take);
    }
    entries = std::move(jumping);
  }
  return ways;
}

}  // namespace stackshot
