#include "stackshot/sampler/memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "stackshot/process/live/procfs.hpp"
#include "stackshot/sampler/raw_window.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

std::optional<MemoryUse> parse_memory_use(std::string_view status) {
  const auto bytes = [&](std::string_view key) -> std::optional<std::uint64_t> {
    const std::string_view value = field(status, key);
    const auto kibibytes = parse_integer<std::uint64_t>(value.substr(0, value.find(' ')));
    return kibibytes ? std::optional(*kibibytes * 1024) : std::nullopt;
  };
  const auto resident = bytes("VmRSS");
  if (!resident) return std::nullopt;
  return MemoryUse{*resident, std::max(*resident, bytes("VmHWM").value_or(0))};
}

std::optional<std::uint64_t> parse_resident(std::string_view statm) {
  const std::vector<std::string_view> pages = split(statm, ' ');
  const std::uint64_t resident = pages.size() > 1 ? parse_integer<std::uint64_t>(pages[1]).value_or(0) : 0;
  return resident > 0 ? std::optional(resident * static_cast<std::uint64_t>(::getpagesize())) : std::nullopt;
}

void add_memory(Recording& recording, std::span<const RawInstant> instants) {
  std::vector<std::optional<std::uint64_t>> faults_before(recording.threads.size());
  std::size_t first = 0;  // The instant's first sample.
  for (std::uint32_t number = 0; number < instants.size(); first += instants[number++].samples.size()) {
    const RawInstant& instant = instants[number];
    for (const ProcessMemory& memory : instant.memory) {
      Resident now{number, memory.use.resident};
      Process& process =
          recording
              .processes[recording.threads[recording.samples[first + memory.first_sample].thread].process];
      for (std::size_t index = memory.first_sample; index < memory.end_sample; ++index) {
        const RawSample& raw = *instant.samples[index];
        if (!raw.facts || !raw.facts->counters) continue;
        const std::uint64_t faults = raw.facts->counters->page_faults;
        std::optional<std::uint64_t>& before = faults_before[recording.samples[first + index].thread];
        if (faults > before.value_or(0)) now.faults[raw.thread->tid] = faults - before.value_or(0);
        before = faults;
      }
      process.peak_memory = std::max(process.peak_memory.value_or(0), memory.use.peak);
      if (!process.memory.empty() && process.memory.back().bytes == now.bytes) continue;
      const bool has_grown = !process.memory.empty() && process.memory.back().bytes < now.bytes;
      if (!has_grown || memory.end_sample - memory.first_sample == 1) now.faults.clear();
      process.memory.push_back(std::move(now));
    }
  }
}

std::uint64_t resident_bytes(const RawInstant& instant) {
  std::uint64_t bytes = 0;
  for (const ProcessMemory& memory : instant.memory) bytes += memory.use.resident;
  return bytes;
}

}  // namespace stackshot
