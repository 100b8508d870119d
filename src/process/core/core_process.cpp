#include "stackshot/process/core/core_process.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "stackshot/arch/thread_storage.hpp"
#include "stackshot/process/page_size.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/privacy.hpp"
#include "stackshot/support/ranges.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// The kernel's limit on the arguments and the environment together: execve(2).
constexpr Address kMostStartBytes = Address{6} << 20;

std::span<char> at_most(std::span<char> buffer, Address size) {
  return buffer.first(std::min<std::size_t>(buffer.size(), size));
}

bool is_behind(const struct stat& file, const Mapping& mapping) {
  return file.st_dev == mapping.device && file.st_ino == mapping.inode;
}

/// Whoever owns a core could have written any path into it, and so could its process's user.
ReadingDoor door_of(const CoreFile& core, const std::string& sysroot) {
  std::set<uid_t> users = {core.file().status().st_uid};
  // To anyone else, that id may be from another machine.
  if (own_rights().user == 0) users.insert(core.notes().owner);
  users.erase(0);
  return ReadingDoor::of_users(
      users, Descriptor(sysroot.empty() ? -1 : ::open(sysroot.c_str(), O_PATH | O_CLOEXEC)));
}

}  // namespace

CoreProcess::CoreProcess(const std::string& path, FilePlaces places)
    : core_(path),
      path_(ReadingDoor(own_rights()).without_dots(std::filesystem::absolute(path))),
      places_(std::move(places)),
      door_(door_of(core_, places_.sysroot)) {
  note_named_input(core_.file().descriptor());
  add_files();
  add_anonymous_memory();
  sort_by_range(mappings_);
  if (core_.notes().by_debugger) find_own_ids();
  initial_sp_ = find_initial_sp();
}

void CoreProcess::add_files() {
  std::map<std::string, std::vector<Mapping>> by_path;
  for (const Mapping& mapping : core_.notes().files) by_path[mapping.path].push_back(mapping);
  const Address entry = core_.notes().auxiliary(AT_ENTRY);
  for (auto& [path, mappings] : by_path) {
    const bool is_program =
        std::ranges::any_of(mappings, [&](const Mapping& one) { return one.range.contains(entry); });
    const bool is_linker = base_name(path).starts_with("ld-");
    const MappedFile file =
        find_mapped_file(core_, path_, mappings, places_, door_, is_program && !is_linker);
    if (is_program) program_ = file.path;
    if (!file.problem.empty()) problems_[file.path] = file.problem;
    if (!file.found.empty()) found_[{file.device, file.inode}] = file.found;
    // Inode 0 would mean that the memory is no file's.
    const ino_t inode = file.found.empty() ? ~ino_t{0} - mappings_.size() : file.inode;
    for (const Mapping& mapping : mappings) {
      const CoreSegment* segment = find_by_range(core_.segments(), mapping.range.start);
      if (segment != nullptr && segment->permissions == 0) continue;
      const bool executable =
          segment != nullptr ? (segment->permissions & PF_X) != 0
                             : file.has_code_at(mapping.offset, page_size_in(core_.notes().auxiliary_vector));
      mappings_.push_back({mapping.range, executable, mapping.offset, file.device, inode, file.path});
    }
  }
}

void CoreProcess::add_anonymous_memory() {
  sort_by_range(mappings_);
  const Address vdso = core_.notes().auxiliary(AT_SYSINFO_EHDR);
  const Address on_stack = core_.notes().auxiliary(AT_RANDOM);
  std::vector<Mapping> added;
  for (const CoreSegment& segment : core_.segments()) {
    if (segment.permissions == 0 || find_by_range(mappings_, segment.range.start) != nullptr) continue;
    Mapping& mapping = added.emplace_back(Mapping{segment.range, (segment.permissions & PF_X) != 0});
    if (segment.range.contains(vdso)) mapping.path = "[vdso]";
    if (segment.range.contains(on_stack)) mapping.path = "[stack]";
  }
  mappings_.insert(mappings_.end(), added.begin(), added.end());
}

// The kernel writes the ids of the process's own namespace, and a debugger those of the debugger's.
void CoreProcess::find_own_ids() {
  for (const CoreThread& thread : core_.notes().threads) {
    const auto descriptor =
        arch::descriptor_of(thread.registers.thread_pointer(),
                            [&](Address address, std::size_t size) { return memory(address, size); });
    const pid_t id = descriptor ? value<pid_t>(*descriptor + arch::id_in_descriptor()).value_or(0) : 0;
    if (id > 0) own_ids_[thread.tid] = id;
  }
}

pid_t CoreProcess::own_id_of(pid_t tid) const {
  const auto found = own_ids_.find(tid);
  return found != own_ids_.end() ? found->second : tid;
}

// From there up lie the count of arguments, their list, the environment's list, the auxiliary vector and what
// those point to: System V ABI for AMD64, "Initial Stack and Register State".
Address CoreProcess::find_initial_sp() const {
  const Address above = core_.notes().auxiliary(AT_RANDOM);
  const Mapping* stack = find_by_range(mappings_, above);
  if (stack == nullptr) return 0;
  const Address start = above - std::min(above - stack->range.start, arch::kPageSize);
  const std::size_t vector = memory(start, above - start).rfind(auxiliary_vector());
  if (vector == std::string::npos) return 0;
  for (Address below = sizeof(Address); below < kMostStartBytes; below += sizeof(Address)) {
    const Address at = start + vector - below;
    const auto word = value<Address>(at);
    if (!word) break;
    // No pointer is as small as a count.
    if (*word != 0 && *word < below / sizeof(Address) &&
        value<Address>(at + (*word + 1) * sizeof(Address)) == 0)
      return at;
  }
  return 0;
}

std::vector<std::string> CoreProcess::strings_at(Address list) const {
  std::vector<std::string> strings;
  std::string page(arch::kPageSize, '\0');
  for (Address total = 0; const Address text = value<Address>(list).value_or(0); list += sizeof(Address)) {
    std::string& string = strings.emplace_back();
    for (bool goes_on = true; goes_on;) {
      const std::string_view read(page.data(), read_some(text + string.size(), page));
      const std::string_view part = read.substr(0, read.find('\0'));
      string += part;
      goes_on = part.size() == page.size();
      if ((total += part.size() + sizeof(Address)) > kMostStartBytes) return strings;
    }
  }
  return strings;
}

std::vector<std::string> CoreProcess::arguments() const {
  if (initial_sp_ != 0) return strings_at(initial_sp_ + sizeof(Address));
  const std::vector<std::string_view> words = split(core_.notes().command_line, ' ');
  return {words.begin(), words.end()};
}

std::vector<std::string> CoreProcess::environment() const {
  if (initial_sp_ == 0) return {};
  return strings_at(initial_sp_ + (value<Address>(initial_sp_).value_or(0) + 2) * sizeof(Address));
}

std::optional<ProcessView::WallTime> CoreProcess::dumped() const {
  return std::chrono::system_clock::from_time_t(core_.file().status().st_mtime);
}

std::vector<pid_t> CoreProcess::threads() const {
  std::vector<pid_t> tids;
  tids.reserve(core_.notes().threads.size());
  for (const CoreThread& thread : core_.notes().threads) tids.push_back(thread.tid);
  return tids;
}

std::size_t CoreProcess::read_some(Address address, std::span<char> buffer) const {
  std::size_t done = 0;
  for (std::size_t size = 1; size > 0 && done < buffer.size(); done += size) {
    size = core_.read_some(address + done, buffer.subspan(done));
    if (size == 0) size = read_from_file(address + done, buffer.subspan(done));
  }
  return done;
}

std::size_t CoreProcess::read_from_file(Address address, std::span<char> buffer) const {
  const Mapping* mapping = find_by_range(mappings_, address);
  if (mapping == nullptr || !found_.contains({mapping->device, mapping->inode})) return 0;
  // What a truncated core has lost was dumped since it differed from the file. Only the headers never do.
  const CoreSegment* segment = find_by_range(core_.segments(), address);
  if (segment != nullptr && segment->dumped.contains(address) && mapping->offset != 0) return 0;
  if (!is_behind(last_read_.status(), *mapping)) last_read_ = open_behind(*mapping);
  return last_read_.read_some(mapping->offset + (address - mapping->range.start),
                              at_most(buffer, mapping->range.end - address));
}

std::vector<Descriptor> CoreProcess::files_behind(const Mapping& mapping) const {
  std::vector<Descriptor> files;
  if (PiecewiseFile file = open_behind(mapping)) files.push_back(std::move(file).release());
  return files;
}

PiecewiseFile CoreProcess::open_behind(const Mapping& mapping) const {
  const auto path = found_.find({mapping.device, mapping.inode});
  if (path == found_.end()) return PiecewiseFile();
  for (OpenedFile& opened : door_.open_code(path->second)) {
    if (opened && is_behind(opened.status, mapping)) return PiecewiseFile(std::move(opened));
  }
  return PiecewiseFile();
}

}  // namespace stackshot
