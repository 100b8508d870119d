#include "stackshot/sampler/setup.hpp"

#include <unistd.h>

#include <algorithm>

#include "stackshot/knowledge/binding.hpp"
#include "stackshot/sampler/watched_process.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

std::string list_of(const cpu_set_t& processors) {
  std::vector<std::uint32_t> numbers;
  const auto count = static_cast<std::size_t>(CPU_COUNT(&processors));
  for (std::uint32_t number = 0; numbers.size() < count; ++number) {
    if (CPU_ISSET(number, &processors)) numbers.push_back(number);
  }
  return processor_list(numbers);
}

}  // namespace

void SetupMeter::open_window() {
  at_start_ = read_host_counters();
  swapped_.clear();
}

void SetupMeter::note(const LiveProcess& process, WatchedThread& thread) {
  if (!thread.ran()) return;
  RawSample& sample = *thread.last;
  const cpu_set_t before = thread.processors;
  ::sched_getaffinity(thread.captured.tid, sizeof thread.processors, &thread.processors);
  if (sample.thread->processors.empty() || !CPU_EQUAL(&before, &thread.processors)) {
    auto identity = std::make_shared<ThreadIdentity>(*sample.thread);
    identity->processors = list_of(thread.processors);
    sample.thread = std::move(identity);
  }
  if (sample.state != ThreadState::blocked || !sample.facts || !sample.facts->in_page_fault) return;
  const std::string status = process.read(process.shared("status")).value_or("");
  const std::string_view size = field(status, "VmSwap");
  const auto kibibytes = parse_integer<std::uint64_t>(size.substr(0, size.find(' '))).value_or(0);
  if (kibibytes > 0) swapped_[process.pid()] = std::max(swapped_[process.pid()], kibibytes * 1024);
}

void SetupMeter::account(RawWindow& window) const {
  const HostCounters now = read_host_counters();
  window.facts.idle_processors = processor_list(idle_processors(at_start_, now));
  window.facts.vector_unit = host_vector_unit();
  window.facts.swapped_in =
      (now.pages_swapped_in - std::min(now.pages_swapped_in, at_start_.pages_swapped_in)) *
      static_cast<std::uint64_t>(::getpagesize());
  window.swapped = swapped_;
}

}  // namespace stackshot
