#include "stackshot/modules/jit/perf_map.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "stackshot/arch/instruction.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostBytes = std::size_t{256} << 20;
constexpr Address kComparedCode = 128;
constexpr std::size_t kComparedText = 256;
/// File times and a process's start both go by clock ticks.
constexpr std::chrono::milliseconds kTicks{30};

std::optional<Address> take_number(std::string_view& line) {
  std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return parse_integer<Address>(word, 16);
}

ProcessView::WallTime written(const struct stat& status) {
  return ProcessView::WallTime(std::chrono::seconds(status.st_mtim.tv_sec) +
                               std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

}  // namespace

std::optional<PerfMapLine> parse_perf_map_line(std::string_view line) {
  line = trim(line);
  const auto start = take_number(line);
  const auto size = take_number(line);
  if (!start || !size || *start + *size <= *start || line.empty()) return std::nullopt;
  return PerfMapLine{{*start, *start + *size}, line};
}

PerfMap::PerfMap(const ProcessView& process, Remarks& remarks)
    : process_(&process),
      remarks_(&remarks),
      door_(process.door()),
      path_(fmt::format("/tmp/perf-{}.map", process.own_id_of(process.pid()))),
      owner_(process.owner()),
      started_(process.started()) {}

std::shared_ptr<CodeRegion> PerfMap::region_at(Address address, Time moment) {
  // The map of a core's process has moved on since.
  if (!started_) return nullptr;
  if (checked_ < moment) catch_up();
  const auto after = functions_.upper_bound(address);
  if (after == functions_.begin() || std::prev(after)->second.end <= address) return nullptr;
  auto& [start, function] = *std::prev(after);
  if (function.region && function.region->last_seen >= moment) return function.region;

  if (!arch::is_same_but_for_addresses(function.first_code, first_code_of(start, function))) {
    log_decision("process {}: the code of {} has changed, so it loses that name", process_->pid(),
                 function.name);
    functions_.erase(std::prev(after));
    return nullptr;
  }
  if (!function.region) {
    const auto module = std::make_shared<const LoadedModule>(
        LoadedModule{.path = kJitPath, .function = function.name, .door = door_});
    function.region = std::make_shared<CodeRegion>(
        CodeRegion{.mapping = {.range = {start, function.end}, .executable = true},
                   .placed = {module, start},
                   .first_seen = function.first_seen});
  }
  function.region->last_seen = checked_;
  return function.region;
}

Descriptor PerfMap::open_file(struct stat& status) const {
  OpenedFile opened = door_.open_unlinked(path_);
  status = opened.status;
  const auto refuse = [&](std::string_view reason) {
    remarks_->notes.insert(fmt::format("{} {}, so it gives no names to JIT code.", path_, reason));
    return Descriptor();
  };
  if (!opened.refusal.empty()) return refuse(opened.refusal);
  if (!opened) return status.st_mode == 0 ? Descriptor() : refuse("is not a regular file");
  if (status.st_uid != owner_) return refuse("belongs to another user than the process");
  if (written(status) + kTicks < *started_) return refuse("is older than the process");
  if (static_cast<std::size_t>(status.st_size) > kMostBytes)
    return refuse(fmt::format("is larger than {} MiB", kMostBytes >> 20));
  return std::move(opened.file);
}

void PerfMap::catch_up() {
  checked_ = Clock::now();
  struct stat status {};
  const Descriptor file = open_file(status);
  const bool is_same_file = file && status.st_ino == last_status_.st_ino;
  if (is_same_file && status.st_size == last_status_.st_size && written(status) == written(last_status_))
    return;
  last_status_ = file ? status : decltype(status){};

  const auto read_from = [&](std::size_t offset) {
    ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET);
    return read_all(file.get(), kMostBytes).value_or("");
  };
  std::string text = is_same_file ? read_from(bytes_read_ - last_bytes_.size()) : "";
  if (!is_same_file || !text.starts_with(last_bytes_)) {
    if (file) log_decision("process {}: reading {} from its start", process_->pid(), path_);
    functions_.clear();
    bytes_read_ = 0;
    last_bytes_.clear();
    text = file ? read_from(0) : "";
  }
  // The last line may still be being written.
  text.resize(text.rfind('\n') + 1);
  add_lines(slice(text, last_bytes_.size()));
  bytes_read_ += text.size() - last_bytes_.size();
  last_bytes_ = text.substr(text.size() - std::min(text.size(), kComparedText));
}

void PerfMap::add_lines(std::string_view text) {
  std::vector<Address> added;
  for (const std::string_view line : split_lines(text)) {
    const auto parsed = parse_perf_map_line(line);
    if (!parsed) continue;
    auto first = functions_.upper_bound(parsed->range.start);
    if (first != functions_.begin() && std::prev(first)->second.end > parsed->range.start) --first;
    functions_.erase(first, functions_.lower_bound(parsed->range.end));
    functions_[parsed->range.start] = {parsed->range.end, std::string(parsed->name)};
    added.push_back(parsed->range.start);
  }
  for (const Address start : added) {
    const auto found = functions_.find(start);
    if (found == functions_.end() || found->second.first_seen != Time()) continue;
    found->second.first_code = first_code_of(start, found->second);
    found->second.first_seen = Clock::now();
  }
}

std::string PerfMap::first_code_of(Address start, const Function& function) const {
  return process_->memory(start, std::min(kComparedCode, function.end - start));
}

}  // namespace stackshot
