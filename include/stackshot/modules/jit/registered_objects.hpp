#pragma once

// The list in which a JIT registers its code for debuggers: gdb's manual, "JIT Compilation Interface".

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stackshot/modules/code_map.hpp"

namespace stackshot {

/// One such list. gdb learns of changes by a breakpoint. We may set none, so each use of an object checks
/// that it is still in the list, and still the same.
class RegisteredObjects {
 public:
  RegisteredObjects(const ProcessView& process, Address descriptor)
      : process_(&process), descriptor_(descriptor) {}

  /// The section of code at an address, or null.
  std::shared_ptr<CodeRegion> region_at(Address address, Time moment);
  bool has_names() const { return !objects_.empty(); }

 private:
  struct Object {
    Address entry = 0;
    AddressRange place;
    std::vector<AddressRange> code;
    std::size_t digest = 0;
    Time first_seen;
    Time last_seen;
    std::shared_ptr<const LoadedModule> module;  // Made when a stack first enters it.
  };

  struct Section {
    Address end = 0;
    Address entry = 0;
    bool is_reused = false;
    std::shared_ptr<CodeRegion> region;
  };

  std::shared_ptr<CodeRegion> known_region_at(Address address, Time moment);
  void read_list();
  void add(Address entry, AddressRange place);
  void remove(Address entry);
  bool is_unchanged(const Object& object) const;
  std::size_t digest_of(const Object& object) const;

  const ProcessView* process_;
  Address descriptor_;
  std::map<Address, Object> objects_;    // By the address of the list's entry.
  std::map<Address, Section> sections_;  // By start.
  bool has_seen_removal_ = false;
  Time list_checked_;
  Time list_read_;
  std::string last_descriptor_;
};

/// Where a module keeps such a list, in its own addresses.
std::optional<Address> find_jit_descriptor(const ElfFile& elf);

}  // namespace stackshot
