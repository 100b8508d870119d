#include "stackshot/support/rights.hpp"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

#include "stackshot/support/bytes.hpp"
#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool exchange_capabilities(long call, Capabilities& capabilities) {
  __user_cap_header_struct this_thread{_LINUX_CAPABILITY_VERSION_3, 0};
  return ::syscall(call, &this_thread, capabilities.data()) == 0;
}

/// Taken before any thread has acted as another user.
struct Ourselves {
  Ourselves() {
    exchange_capabilities(SYS_capget, capabilities);
    rights.may_read_all = overrides_permissions(capabilities[0].effective);
    rights.groups.resize(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0)));
    if (::getgroups(static_cast<int>(rights.groups.size()), rights.groups.data()) < 0) rights.groups.clear();
  }

  Rights rights{::geteuid(), ::getegid()};
  Capabilities capabilities{};
  bool is_dumpable = ::prctl(PR_GET_DUMPABLE) == 1;
};

const Ourselves& ourselves() {
  static const Ourselves at_start;
  return at_start;
}

/// glibc's setgroups would change every thread. The other two report no failure but by the next answer.
bool set_ids_of_thread(const Rights& rights) {
  const bool has_groups = ::syscall(SYS_setgroups, rights.groups.size(), rights.groups.data()) == 0;
  ::setfsgid(rights.group);
  ::setfsuid(rights.user);
  return has_groups && static_cast<gid_t>(::setfsgid(rights.group)) == rights.group &&
         static_cast<uid_t>(::setfsuid(rights.user)) == rights.user;
}

void become_ourselves() {
  Capabilities all = ourselves().capabilities;
  exchange_capabilities(SYS_capset, all);
  set_ids_of_thread(own_rights());
  // A change of user raises some capabilities and makes a process undumpable: capabilities(7), prctl(2).
  exchange_capabilities(SYS_capset, all);
  if (ourselves().is_dumpable) ::prctl(PR_SET_DUMPABLE, 1);
}

std::optional<unsigned> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? parse_integer<unsigned>(text) : std::nullopt;
}

}  // namespace

const Rights& own_rights() { return ourselves().rights; }

Rights rights_of(uid_t user) {
  if (user == own_rights().user) return own_rights();
  if (user == 0) return {0, 0, {}, true};
  if (user == Rights::kStranger) return {};
  static std::mutex mutex;
  static std::map<uid_t, Rights> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(user, Rights{user});
  Rights& rights = entry->second;
  if (!is_new) return rights;
  // getgrouplist would load the system's modules for LDAP and the like, which a static program cannot do.
  const std::string groups = run_program({"id", "-G", std::to_string(user)}).value_or(ProgramOutput()).out;
  for (const std::string_view word : split(trim(groups), ' ')) {
    if (const auto group = parse_integer<gid_t>(word)) rights.groups.push_back(*group);
  }
  if (!rights.groups.empty()) rights.group = rights.groups.front();
  return rights;
}

bool ours_exceed(const Rights& rights) {
  return !rights.may_read_all && (rights.user != own_rights().user || own_rights().may_read_all);
}

bool overrides_permissions(std::uint64_t capabilities) {
  return (capabilities & (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH)) != 0;
}

std::optional<Rights> sudo_caller() {
  const auto user = number_in_environment("SUDO_UID");
  if (own_rights().user != 0 || user.value_or(0) == 0) return std::nullopt;
  return Rights{*user, number_in_environment("SUDO_GID").value_or(Rights::kStranger)};
}

bool is_on_our_side(uid_t user) {
  const auto caller = sudo_caller();
  return user == 0 || user == own_rights().user || (caller && caller->user == user);
}

ActingAs::ActingAs(const Rights& rights) : rights_(rights) {
  if (!ours_exceed(rights)) return;
  // A change of user alone would leave CAP_SYS_PTRACE, which opens other processes' files in procfs.
  Capabilities none = ourselves().capabilities;
  for (__user_cap_data_struct& word : none) word.effective = 0;
  const bool is_same_user = rights.user == own_rights().user;
  if (is_same_user || (ourselves().capabilities[0].effective >> CAP_SETUID & 1) != 0) {
    has_changed_ = (is_same_user || set_ids_of_thread(rights)) && exchange_capabilities(SYS_capset, none);
    if (!has_changed_) become_ourselves();
  }
  is_checked_by_kernel_ = has_changed_;
}

ActingAs::~ActingAs() {
  const int error = errno;
  if (has_changed_) become_ourselves();
  errno = error;
}

bool ActingAs::mode_allows(int file) const {
  if (is_checked_by_kernel_) return true;
  struct stat status {};
  if (::fstat(file, &status) != 0) return false;
  const int right = S_ISDIR(status.st_mode) ? X_OK : R_OK;
  const auto has_right = [&](int shift) {
    return (status.st_mode >> shift & static_cast<mode_t>(right)) != 0;
  };
  if (status.st_uid == rights_.user) return has_right(6);
  const bool is_member =
      status.st_gid == rights_.group || std::ranges::count(rights_.groups, status.st_gid) > 0;
  return has_right(is_member ? 3 : 0) &&
         !has_narrower_list(fmt::format("/proc/self/fd/{}", file).c_str(), right);
}

// The layout is in linux/posix_acl_xattr.h: a version, then a kind, rights and an id for each entry.
bool has_narrower_list(const char* path, int right) {
  std::array<char, 4096> list;
  const ssize_t size = ::getxattr(path, "system.posix_acl_access", list.data(), list.size());
  if (size < 0) return errno == ERANGE;
  ByteReader reader({list.data(), static_cast<std::size_t>(size)});
  for (reader.read<std::uint32_t>(); reader.ok() && !reader.rest().empty();) {
    constexpr std::uint16_t kOthers = 0x20;  // The mode tells of those.
    const auto entry = reader.read<std::array<std::uint16_t, 4>>();
    if (entry[0] != kOthers && (entry[1] & right) == 0) return true;
  }
  return false;
}

}  // namespace stackshot
