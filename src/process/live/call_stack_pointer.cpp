#include "stackshot/process/live/call_stack_pointer.hpp"

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

bool stat_has_stack_pointer() {
  static const bool has = parse_stack_pointer(read_file("/proc/self/stat", 4096).value_or("")) != 0;
  return has;
}

Address parse_stack_pointer(std::string_view stat) {
  // It is number 29 in proc_pid_stat(5), and the name's last bracket ends number 2.
  constexpr std::size_t kPlace = 29 - 2;
  const std::vector<std::string_view> fields = split(slice(stat, stat.rfind(')')), ' ');
  return kPlace < fields.size() ? parse_integer<Address>(fields[kPlace]).value_or(0) : 0;
}

}  // namespace stackshot
