#pragma once

// The file in which a JIT names its code: tools/perf/Documentation/jit-interface.txt in the kernel's source.

#include <sys/stat.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "stackshot/modules/code_map.hpp"

namespace stackshot {

struct PerfMapLine {
  AddressRange range;
  std::string_view name;
};

std::optional<PerfMapLine> parse_perf_map_line(std::string_view line);

/// One process's map, followed as it grows. It never says that code was freed. So a name goes when a later
/// line overlaps it, or when its code is no longer what it was.
class PerfMap {
 public:
  PerfMap(const ProcessView& process, Remarks& remarks);

  /// The function at an address, as a region of its own, or null.
  std::shared_ptr<CodeRegion> region_at(Address address, Time moment);
  bool has_names() const { return !functions_.empty(); }

 private:
  struct Function {
    Address end = 0;
    std::string name;
    std::string first_code;
    Time first_seen;
    std::shared_ptr<CodeRegion> region;  // Made when a stack first enters it.
  };

  /// Not valid unless this process can have written it.
  Descriptor open_file(struct stat& status) const;
  void catch_up();
  void add_lines(std::string_view text);
  std::string first_code_of(Address start, const Function& function) const;

  const ProcessView* process_;
  Remarks* remarks_;
  ReadingDoor door_;
  std::string path_;
  uid_t owner_;
  std::optional<ProcessView::WallTime> started_;

  std::map<Address, Function> functions_;
  Time checked_;
  struct stat last_status_ {};
  std::size_t bytes_read_ = 0;
  std::string last_bytes_;  // They tell a file that has grown from one that was written anew.
};

}  // namespace stackshot
