#include "stackshot/capture/ptrace/stub_homes.hpp"

#include <fmt/format.h>
#include <sys/ptrace.h>

#include <algorithm>
#include <cerrno>

#include "stackshot/arch/instruction.hpp"

namespace stackshot {
namespace {

constexpr Address kWord = sizeof(Address);
constexpr std::size_t kMostKnownHomes = 256;

/// Writes even to code, which gives the process a copy of that page of its own.
bool poke(pid_t tid, Address address, std::string_view bytes) {
  for (Address place = address - address % kWord; place < address + bytes.size(); place += kWord) {
    errno = 0;
    long word = ::ptrace(PTRACE_PEEKTEXT, tid, place, 0);
    const Address start = std::max(place, address);
    slice(bytes, start - address).copy(reinterpret_cast<char*>(&word) + start - place, place + kWord - start);
    if (errno != 0 || ::ptrace(PTRACE_POKETEXT, tid, place, word) != 0) return false;
  }
  return true;
}

class Maps {
 public:
  Maps(const LiveProcess& process, pid_t tid)
      : text_(process.read(fmt::format("task/{}/maps", tid)).value_or("")), all_(parse_mappings(text_)) {}

  const std::vector<Mapping>& all() const { return all_; }

  /// The mapping at an address, if its permissions start so.
  const Mapping* find(Address address, std::string_view permissions) const {
    const auto one = std::ranges::find_if(all_, [&](const Mapping& m) { return m.range.contains(address); });
    if (one == all_.end()) return nullptr;
    const std::string line = fmt::format("{:08x}-{:08x} {}", one->range.start, one->range.end, permissions);
    return text_.find(line) != std::string::npos ? &*one : nullptr;
  }

 private:
  std::string text_;
  std::vector<Mapping> all_;
};

AddressRange end_of_vdso(const LiveProcess& process, const Maps& maps) {
  const auto vdso = std::ranges::find(maps.all(), "[vdso]", &Mapping::path);
  const auto header = vdso != maps.all().end() ? process.value<Elf64_Ehdr>(vdso->range.start) : std::nullopt;
  // The table of sections comes last.
  if (!header || header->e_shoff == 0) return {};
  return {vdso->range.start + header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr), vdso->range.end};
}

/// The program or library that made the call. It is on the thread's stack, so it stays loaded.
struct CallingModule {
  AddressRange code;
  AddressRange after_code;  // The rest of its last page.
  Address frame_index = 0;  // .eh_frame_hdr
};

CallingModule module_at(const LiveProcess& process, const Maps& maps, Address pc) {
  // A write to a shared mapping would reach the file.
  const Mapping* code = maps.find(pc, "r-xp");
  if (code == nullptr || code->inode == 0) return {};
  Address start = 0;
  for (const Mapping& one : maps.all()) {
    if (one.range.start <= pc && one.inode == code->inode && one.offset == 0) start = one.range.start;
  }
  const auto header = process.value<Elf64_Ehdr>(start);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  const std::string table = process.memory(start + header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
  const Address in_file = pc - code->range.start + code->offset;
  CallingModule module;
  Address bias = 0, index = 0;
  for (ByteReader reader(table); !reader.rest().empty();) {
    const auto segment = reader.read<Elf64_Phdr>();
    if (segment.p_type == PT_GNU_EH_FRAME) index = segment.p_vaddr;
    if (segment.p_type != PT_LOAD || in_file - segment.p_offset >= segment.p_filesz) continue;
    bias = pc - in_file + segment.p_offset - segment.p_vaddr;
    module.code = {code->range.start, std::min(code->range.end, bias + segment.p_vaddr + segment.p_memsz)};
    module.after_code = {module.code.end, code->range.end};
  }
  if (index != 0 && module.code.end != 0) module.frame_index = bias + index;
  return module;
}

/// Takes the first place that has only zeros and the stub's own bytes.
std::optional<Address> put_stub(const LiveProcess& process, pid_t tid, AddressRange room, Address way_back) {
  const Address size = (arch::stub_size() + 15) & ~Address{15};
  for (Address place = room.end - size; room.contains(place); place -= size) {
    const std::string code = arch::stub_code(place, way_back), there = process.memory(place, code.size());
    if (code.empty() || there.empty()) break;
    bool is_free = true;
    for (std::size_t at = 0; at < code.size(); at += kWord) {
      const std::string_view word = slice(there, at, kWord);
      is_free &= word == slice(code, at, kWord) || word.find_first_not_of('\0') == std::string_view::npos;
    }
    if (is_free && (there == code || poke(tid, place, code))) return place;
  }
  return std::nullopt;
}

bool is_padding(std::string_view bytes, Address address) {
  while (!bytes.empty()) {
    const auto instruction = arch::decode(bytes, address);
    if (!instruction || !instruction->is_padding) return false;
    bytes.remove_prefix(instruction->size);
    address += instruction->size;
  }
  return true;
}

/// An entry of .eh_frame for a function that never moves the stack pointer: LSB, "Exception Frames".
struct PlainEntry {
  std::uint32_t size;
  std::uint32_t back_to_common;
  std::int32_t start;
  std::uint32_t length;
};

std::optional<PlainEntry> plain_entry_at(const LiveProcess& process, Address place) {
  constexpr std::size_t kLongestPlain = 32;
  // Whether the record goes on with these bytes at an offset, and then has only zeros, which say nothing.
  const auto says_only = [](std::string_view record, std::size_t at, std::string_view rules) {
    const std::size_t size = value_at<std::uint32_t>(record, 0).value_or(0) + sizeof(std::uint32_t);
    return size >= at + rules.size() && size <= record.size() && slice(record, at).starts_with(rules) &&
           record.substr(0, size).find_first_not_of('\0', at + rules.size()) == std::string_view::npos;
  };
  const std::string record = process.memory(place, kLongestPlain);
  const auto entry = value_at<PlainEntry>(record, 0);
  if (!entry || !says_only(record, sizeof *entry, "")) return std::nullopt;
  const Address common = place + offsetof(PlainEntry, back_to_common) - entry->back_to_common;
  return says_only(process.memory(common, kLongestPlain), 8, arch::rules_at_entry()) ? entry : std::nullopt;
}

/// A cancelled thread runs its destructors only if an unwind table covers the place where it waits. No entry
/// can be added to a table. So the gate goes into the padding after a function with no frame, whose entry is
/// made that much longer.
std::optional<Address> put_gate(const LiveProcess& process, pid_t tid, const Maps& maps,
                                const CallingModule& module) {
  struct Row {
    std::int32_t function, entry;
  };
  constexpr std::string_view kUsualIndex = "\x01\x1b\x03\x3b";
  constexpr Address kWidestPadding = 64, kMostRows = 1 << 16;
  const Address index = module.frame_index;
  const auto from_index = [&](std::int32_t offset) { return index + static_cast<Address>(offset); };
  const std::string head = process.memory(index, 12);
  if (!head.starts_with(kUsualIndex)) return std::nullopt;
  const Address count = std::min<Address>(value_at<std::uint32_t>(head, 8).value_or(0), kMostRows);
  const std::string rows = process.memory(index + head.size(), count * sizeof(Row));
  const std::string_view gate = arch::gate_code();

  ByteReader reader(rows);
  for (auto row = reader.read<Row>(), next = row; !reader.rest().empty(); row = next) {
    next = reader.read<Row>();
    // Functions with no frame are mostly short, and each other one costs a read.
    const AddressRange room{from_index(row.function), from_index(next.function)};
    if (room.end - room.start > kWidestPadding || !module.code.contains(room.start)) continue;
    const Address place = from_index(row.entry);
    const auto entry = plain_entry_at(process, place);
    if (!entry || entry->length == 0) continue;
    const std::string bytes = process.memory(room.start, room.end - room.start);
    const Address end = room.start + entry->length;
    if (slice(bytes, 0, entry->length).ends_with(gate)) return end - gate.size();
    const std::string_view padding = slice(bytes, entry->length);
    const Address last = entry->length - (arch::kHasLinkRegister ? 4 : 1);
    const auto leaving = arch::decode(slice(bytes, last), room.start + last);
    // A row of one-byte nops is room for a live patch.
    if (padding.size() < gate.size() || padding[0] == '\x90' || !is_padding(padding, end) || !leaving ||
        leaving->flow != arch::Flow::leave)
      continue;
    if (maps.find(place, "r--p") == nullptr && maps.find(place, "r-xp") == nullptr) break;
    const auto length = static_cast<std::uint32_t>(entry->length + gate.size());
    const std::string_view longer(reinterpret_cast<const char*>(&length), sizeof length);
    if (poke(tid, place + offsetof(PlainEntry, length), longer) && poke(tid, end, gate)) return end;
    break;
  }
  return std::nullopt;
}

}  // namespace

bool write_data(const LiveProcess& process, pid_t tid, Address address, std::string_view bytes) {
  const iovec local{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec remote{reinterpret_cast<void*>(address), bytes.size()};
  if (::process_vm_writev(tid, &local, 1, &remote, 1, 0) == std::ssize(bytes)) return true;
  // That call may be forbidden, and unlike ptrace it does not make the main stack grow. But ptrace would
  // write to a guard page too.
  ::ptrace(PTRACE_PEEKDATA, tid, address, 0);
  const Maps maps(process, tid);
  const Mapping* mapping = maps.find(address, "rw");
  return mapping != nullptr && address + bytes.size() <= mapping->range.end && poke(tid, address, bytes);
}

std::optional<arch::StubHome> StubHomes::prepare(const LiveProcess& process, pid_t tid, Address way_back) {
  const auto holds = [&](Address place, std::string_view bytes) {
    return process.memory(place, bytes.size()) == bytes;
  };
  if (const auto known = known_.find(way_back); known != known_.end()) {
    const arch::StubHome& home = known->second;
    if (holds(home.code, arch::stub_code(home.code, way_back)) && holds(home.gate, arch::gate_code()))
      return home;
  }
  const Maps maps(process, tid);
  const CallingModule module = module_at(process, maps, way_back - 1);
  // A program that is restored from a checkpoint may get a fresh vDSO, so that comes second.
  auto code = put_stub(process, tid, module.after_code, way_back);
  if (!code) code = put_stub(process, tid, end_of_vdso(process, maps), way_back);
  if (!code) return std::nullopt;
  if (known_.size() == kMostKnownHomes) known_.clear();
  return known_[way_back] = {put_gate(process, tid, maps, module).value_or(*code), *code};
}

}  // namespace stackshot
