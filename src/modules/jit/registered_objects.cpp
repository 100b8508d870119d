#include "stackshot/modules/jit/registered_objects.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "stackshot/modules/jit/object_file.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostObjects = 1'000'000;
constexpr std::uint64_t kMostObjectBytes = std::uint64_t{256} << 20;
/// An object's headers, symbols and names are at its two ends.
constexpr std::uint64_t kDigestedAtEachEnd = 16 << 10;
constexpr std::uint64_t kDigestedCode = 1024;
/// A list that has changed can have the same head again, so it is read this often while code lacks a name.
constexpr std::chrono::seconds kListLifetime{1};
constexpr std::size_t kFirstWatched = 4;

struct ListHead {
  std::uint32_t version;
  std::uint32_t action;
  Address relevant_entry;
  Address first_entry;
};

struct ListEntry {
  Address next;
  Address previous;
  Address object;
  std::uint64_t size;

  AddressRange place() const { return {object, object + size}; }
};

}  // namespace

std::shared_ptr<CodeRegion> RegisteredObjects::region_at(Address address, Time moment) {
  if (auto region = known_region_at(address, moment); region || list_checked_ >= moment) return region;
  list_checked_ = Clock::now();
  std::string descriptor = process_->memory(descriptor_, sizeof(ListHead));
  // The newest entry is the likeliest to have been freed and made again in the same place.
  const auto newest = objects_.find(value_at<ListHead>(descriptor, 0).value_or(ListHead{}).first_entry);
  if (newest != objects_.end() && !is_unchanged(newest->second)) remove(newest->first);
  if (descriptor == last_descriptor_ && list_checked_ - list_read_ < kListLifetime) return nullptr;
  last_descriptor_ = std::move(descriptor);
  list_read_ = list_checked_;
  read_list();
  return known_region_at(address, moment);
}

std::shared_ptr<CodeRegion> RegisteredObjects::known_region_at(Address address, Time moment) {
  const auto after = sections_.upper_bound(address);
  if (after == sections_.begin() || std::prev(after)->second.end <= address) return nullptr;
  auto& [start, section] = *std::prev(after);
  Object& object = objects_.at(section.entry);
  if (!object.module || object.last_seen < moment) {
    object.last_seen = Clock::now();
    if (!object.module) {
      std::string image =
          link_object(process_->memory(object.place.start, object.place.end - object.place.start), *process_);
      object.module = std::make_shared<const LoadedModule>(LoadedModule{
          .path = kJitPath, .elf = ElfFile::from_image(std::move(image)), .door = process_->door()});
      log_decision("process {}: the code at {:#x} is read from an object that a JIT registered",
                   process_->pid(), start);
    }
    // After the copy, so that this holds for it too.
    if (!is_unchanged(object)) {
      remove(object.entry);
      return nullptr;
    }
  }
  if (!object.module->elf) return nullptr;
  if (!section.region) {
    section.region = std::make_shared<CodeRegion>(
        CodeRegion{.mapping = {.range = {start, section.end}, .executable = true},
                   .placed = {object.module, 0},
                   .first_seen = object.first_seen,
                   .may_be_replaced = section.is_reused});
  }
  section.region->last_seen = object.last_seen;
  return section.region;
}

void RegisteredObjects::read_list() {
  const ListHead head = value_at<ListHead>(last_descriptor_, 0).value_or(ListHead{});
  std::map<Address, AddressRange> listed;
  std::vector<Address> oldest_last;
  for (Address at = head.version == 1 ? head.first_entry : 0; at != 0 && listed.size() < kMostObjects;) {
    const auto entry = process_->value<ListEntry>(at);
    if (!entry || !listed.try_emplace(at, entry->place()).second) break;
    oldest_last.push_back(std::exchange(at, entry->next));
  }
  for (auto next = objects_.begin(); next != objects_.end();) {
    const auto& [entry, object] = *next++;
    if (const auto now = listed.find(entry); now == listed.end() || now->second != object.place)
      remove(entry);
  }
  for (auto entry = oldest_last.rbegin(); entry != oldest_last.rend(); ++entry) {
    if (!objects_.contains(*entry)) add(*entry, listed[*entry]);
  }
}

void RegisteredObjects::add(Address entry, AddressRange place) {
  Object& object = objects_[entry] = {entry, place};
  if (place.end - place.start > kMostObjectBytes) return;
  object.code = code_of_object(*process_, place);
  object.digest = digest_of(object);
  object.first_seen = Clock::now();
  for (const AddressRange& code : object.code) {
    if (code.end < code.start) continue;
    auto first = sections_.upper_bound(code.start);
    if (first != sections_.begin() && std::prev(first)->second.end > code.start) --first;
    sections_.erase(first, sections_.lower_bound(code.end));
    // A swap can hide between two checks before any has been seen, and to watch the first few costs little.
    sections_[code.start] = {code.end, entry, has_seen_removal_ || objects_.size() <= kFirstWatched};
  }
}

void RegisteredObjects::remove(Address entry) {
  const auto removed = objects_.extract(entry);
  for (const AddressRange& code : removed.mapped().code) {
    if (const auto section = sections_.find(code.start);
        section != sections_.end() && section->second.entry == entry)
      sections_.erase(section);
  }
  has_seen_removal_ = true;
  last_descriptor_.clear();
}

bool RegisteredObjects::is_unchanged(const Object& object) const {
  const auto entry = process_->value<ListEntry>(object.entry);
  if (!entry || entry->place() != object.place) return false;
  const Address link = entry->previous != 0 ? entry->previous + offsetof(ListEntry, next)
                                            : descriptor_ + offsetof(ListHead, first_entry);
  return process_->value<Address>(link) == object.entry && digest_of(object) == object.digest;
}

std::size_t RegisteredObjects::digest_of(const Object& object) const {
  if (object.code.empty()) return 0;
  const std::uint64_t size = std::min(kDigestedAtEachEnd, (object.place.end - object.place.start + 1) / 2);
  const AddressRange code = object.code[0];
  return std::hash<std::string>()(
      process_->memory(object.place.start, size) + process_->memory(object.place.end - size, size) +
      process_->memory(code.start, std::min(kDigestedCode, code.end - code.start)));
}

std::optional<Address> find_jit_descriptor(const ElfFile& elf) {
  constexpr std::string_view kName = "__jit_debug_descriptor";
  for (const stackshot::Section& table : elf.sections()) {
    if ((table.type != SHT_SYMTAB && table.type != SHT_DYNSYM) || table.link - 1 >= elf.sections().size())
      continue;
    const std::string_view names = elf.sections()[table.link - 1].bytes;
    if (names.find(kName) == std::string_view::npos) continue;
    for (ByteReader reader(table.bytes); !reader.rest().empty();) {
      const auto symbol = reader.read<Elf64_Sym>();
      if (symbol.st_shndx != SHN_UNDEF && ByteReader(slice(names, symbol.st_name)).c_string() == kName)
        return symbol.st_value;
    }
  }
  return std::nullopt;
}

}  // namespace stackshot
