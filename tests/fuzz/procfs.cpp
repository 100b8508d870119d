#include "stackshot/process/live/procfs.hpp"

#include <cstdlib>

#include "input.hpp"
#include "stackshot/process/live/cgroup.hpp"
#include "stackshot/process/live/sockets.hpp"
#include "stackshot/support/text.hpp"

using namespace stackshot;

void fuzz(std::string_view input) {
  Address end = 0;
  for (const Mapping& mapping : parse_mappings(input)) {
    if (mapping.range.start < end) std::abort();
    end = mapping.range.end;
  }
  parse_activity(input);
  parse_stat(input);
  parse_strings(input);
  parse_scheduling(input);
  parse_sockets(input, "tcp");
  socket_address_text(input);
  processor_account_files(input, "");
  number_field(input, "Uid");
  if (printable(input).find('\x1b') != std::string::npos) std::abort();
}
