#include <sys/mman.h>

#include <string>

#include "input.hpp"
#include "stackshot/process/core/core_process.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"

using namespace stackshot;

// The input is a whole core file, and also its notes alone.
void fuzz(std::string_view input) {
  parse_core_notes(input);
  const Descriptor file(::memfd_create("core", MFD_CLOEXEC));
  write_all(file.get(), input);
  try {
    const CoreProcess process("/proc/self/fd/" + std::to_string(file.get()), {});
    process.arguments();
    process.environment();
    for (const Mapping& mapping : process.mappings()) process.memory(mapping.range.end - 64, 128);
    for (const CoreThread& thread : process.core().notes().threads)
      process.memory(thread.registers.all().sp(), 256);
  } catch (const Error&) {
    // To refuse it is right.
  }
}
