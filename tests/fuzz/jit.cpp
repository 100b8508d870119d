#include <unistd.h>

#include "input.hpp"
#include "stackshot/modules/jit/object_file.hpp"
#include "stackshot/modules/jit/perf_map.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/unwind/frame_table.hpp"

using namespace stackshot;

// The input is an object that a JIT has registered, and also a line of a perf map.
void fuzz(std::string_view input) {
  parse_perf_map_line(input);
  static const LiveProcess self = *LiveProcess::open(::getpid());
  const auto start = reinterpret_cast<Address>(input.data());
  code_of_object(self, {start, start + input.size()});

  // The first section's code must be somewhere that can be read.
  std::string object(input);
  const Address first = value_at<Elf64_Ehdr>(object, 0).value_or(Elf64_Ehdr{}).e_shoff + sizeof(Elf64_Shdr);
  if (value_at<Elf64_Shdr>(object, first))
    std::memcpy(&object[first + offsetof(Elf64_Shdr, sh_addr)], &start, sizeof start);
  if (const auto elf = ElfFile::from_image(link_object(object, self))) FrameTable(*elf).function_at(start);
}
