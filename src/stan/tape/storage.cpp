#include "storage.hpp"

#include <elf.h>

#include <algorithm>

#include "stackshot/arch/thread_storage.hpp"
#include "stackshot/runtimes/variables.hpp"

namespace stackshot {
namespace {

/// stan::math::ChainableStack::instance_, which is thread-local under STAN_THREADS.
constexpr std::string_view kInstance =
    "_ZN4stan4math22AutodiffStackSingletonINS0_9vari_baseENS0_15chainable_allocEE9instance_E";

// The storage starts with var_stack_. Two more vectors and the arena lie before nested_var_stack_sizes_.
constexpr std::size_t kNestedSizesAt = 27 * kWord;
constexpr std::uint64_t kMostEntries = std::uint64_t{1} << 34;
constexpr std::uint64_t kMostNested = 64;

// What bounds the pause: small entries lie together, and one read takes many.
constexpr std::uint64_t kLongestHistory = 34;
constexpr std::size_t kMostReads = 8;
constexpr Address kLongestRead = 4096;

std::optional<Address> word_at(Address address, const ReadMemory& read) {
  return value_at<Address>(read(address, kWord), 0);
}

/// The elements of the std::vector of words that starts at an offset.
AddressRange vector_at(std::string_view bytes, std::size_t offset) {
  return {value_at<Address>(bytes, offset).value_or(0), value_at<Address>(bytes, offset + kWord).value_or(0)};
}

/// From the thread pointer to the program's block.
Address thread_block_offset(const ElfFile& elf) {
  const auto file = value_at<Elf64_Ehdr>(elf.bytes(), 0).value_or(Elf64_Ehdr{});
  for (std::size_t index = 0; index < file.e_phnum; ++index) {
    const auto segment = value_at<Elf64_Phdr>(elf.bytes(), file.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment && segment->p_type == PT_TLS) return arch::program_storage_offset(*segment);
  }
  return 0;
}

std::uint32_t type_of(const Elf64_Rela& relocation) {
  return static_cast<std::uint32_t>(ELF64_R_TYPE(relocation.r_info));
}

/// That by which the loader tells a library of the copy to use.
std::optional<Elf64_Rela> thread_relocation(const ElfFile& elf, const ElfSymbol& symbol) {
  const Section* symbols = elf.section(".dynsym");
  for (const Section* relocations : {elf.section(".rela.dyn"), elf.section(".rela.plt")}) {
    if (relocations == nullptr || symbols == nullptr) continue;
    for (ByteReader reader(relocations->bytes); !reader.rest().empty();) {
      const auto relocation = reader.read<Elf64_Rela>();
      if (!arch::leads_to_thread_variable(type_of(relocation))) continue;
      const auto named =
          value_at<Elf64_Sym>(symbols->bytes, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
      if (named && named->st_shndx != SHN_UNDEF && named->st_value == symbol.range.start) return relocation;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<TapeStorage> TapeStorage::find(const PlacedModule& placed, const ProcessView& process) {
  const ElfFile& elf = *placed.module->elf;
  const auto symbol = placed.module->is_program
                          ? search_symbols(elf, [](std::string_view name) { return name == kInstance; })
                          : exported_symbol(elf, kInstance);
  if (!symbol) return std::nullopt;
  TapeStorage storage;
  if (!symbol->is_thread_local) {
    storage.address_ =
        exported_variable(placed, process, kInstance).value_or(placed.bias + symbol->range.start);
  } else if (placed.module->is_program) {
    storage.place_ = Place::program_thread;
    storage.address_ = thread_block_offset(elf) + symbol->range.start;
  } else if (const auto relocation = thread_relocation(elf, *symbol)) {
    storage.place_ = Place::library_thread;
    storage.address_ = placed.bias + relocation->r_offset;
    storage.relocation_ = type_of(*relocation);
  } else {
    return std::nullopt;
  }
  return storage;
}

std::optional<Address> TapeStorage::variable(const Snapshot& snapshot, const ReadMemory& read) const {
  if (place_ == Place::global) return address_;
  if (!snapshot.thread_pointer) return std::nullopt;
  if (place_ == Place::program_thread) return *snapshot.thread_pointer + address_;
  return arch::thread_variable(relocation_, address_, *snapshot.thread_pointer, read);
}

std::optional<Tapes> TapeStorage::tapes(const Snapshot& snapshot, const ReadMemory& read) const {
  const auto pointer = variable(snapshot, read);
  const Address storage = pointer ? word_at(*pointer, read).value_or(0) : 0;
  const std::string bytes = storage == 0 ? "" : read(storage, kNestedSizesAt + 2 * kWord);
  const AddressRange slots = vector_at(bytes, 0);
  const AddressRange nested = vector_at(bytes, kNestedSizesAt);
  Tapes tapes{.slots = slots.start, .size = (slots.end - slots.start) / kWord};
  if (slots.start == 0 || tapes.size > kMostEntries || nested.end - nested.start > kMostNested * kWord)
    return std::nullopt;
  const std::string starts = nested.start == nested.end ? "" : read(nested.start, nested.end - nested.start);
  for (ByteReader reader(starts); !reader.rest().empty();)
    tapes.starts.push_back(reader.read<std::uint64_t>());
  const bool is_sound =
      std::ranges::is_sorted(tapes.starts) && (tapes.starts.empty() || tapes.starts.back() <= tapes.size);
  return is_sound ? std::optional(std::move(tapes)) : std::nullopt;
}

std::uint64_t Tapes::start_of(std::uint64_t index) const {
  const auto after = std::ranges::upper_bound(starts, index);
  return after == starts.begin() ? 0 : after[-1];
}

std::optional<Address> Tapes::vtable_at(std::uint64_t index, const ReadMemory& read) const {
  const auto entry = index < size ? word_at(slots + index * kWord, read) : std::nullopt;
  return entry ? word_at(*entry, read) : std::nullopt;
}

TapePoint Tapes::point_at(std::uint64_t index, std::uint64_t start, const ReadMemory& read) const {
  TapePoint point{.position = index - start};
  // One more slot gives the last stride.
  const std::uint64_t count = std::min(point.position, kLongestHistory + 1);
  const std::string bytes = count == 0 ? "" : read(slots + (index - count) * kWord, count * kWord);
  std::vector<Address> entries;
  for (ByteReader reader(bytes); !reader.rest().empty();) entries.push_back(reader.read<Address>());
  std::ranges::reverse(entries);

  const std::size_t wanted = std::min<std::size_t>(entries.size(), kLongestHistory);
  for (std::size_t at = 0, reads = 0; at < wanted && reads < kMostReads; ++reads) {
    std::size_t last = at;
    while (last + 1 < wanted && entries[last + 1] < entries[last] &&
           entries[at] - entries[last + 1] < kLongestRead)
      ++last;
    const std::string span = read(entries[last], entries[at] - entries[last] + kWord);
    for (; at <= last; ++at) {
      const auto vtable = value_at<Address>(span, entries[at] - entries[last]);
      if (!vtable) return point;
      const Address stride = at + 1 < entries.size() ? entries[at] - entries[at + 1] : 0;
      point.before.push_back({*vtable, static_cast<std::int64_t>(stride)});
    }
  }
  return point;
}

}  // namespace stackshot
