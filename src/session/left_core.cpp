// The kernel does not say where it has put a core: see core(5), "Naming of core dump files".

#include "stackshot/session/left_core.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <span>
#include <vector>

#include "stackshot/process/core/core_file.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

std::string literal(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (std::string_view("*?[\\").find(byte) != std::string_view::npos) escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

std::vector<std::string> paths_like(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  const std::span names(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> paths(names.begin(), names.end());
  ::globfree(&found);
  return paths;
}

/// The thread that got the signal, or 0 where this is some other file.
pid_t fatal_thread_in(const std::string& path, const Crash& crash) {
  try {
    const CoreFile core(path);
    // A file's time comes from a coarser clock.
    const bool is_new = core.file().status().st_mtime + 1 >= crash.started;
    return is_new && core.notes().pid == crash.pid ? core.notes().threads[0].tid : 0;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

std::string core_glob(std::string_view core_pattern, const Crash& crash) {
  std::string pattern = core_pattern.starts_with('/') ? "" : literal(crash.folder + "/");
  for (std::size_t at = 0; at < core_pattern.size(); ++at) {
    if (core_pattern[at] != '%') {
      pattern += literal(core_pattern.substr(at, 1));
    } else if (const std::string_view field = core_pattern.substr(++at, 1); field == "p") {
      pattern += std::to_string(crash.pid);
    } else {
      pattern += field == "%" ? '%' : '*';
    }
  }
  return pattern;
}

std::string find_left_core(const Crash& crash, Exit& exit) {
  const std::string setting(trim(read_file("/proc/sys/kernel/core_pattern", 4096).value_or("core")));
  if (setting.find("systemd") != std::string::npos && setting.starts_with('|')) {
    return fmt::format("To read its core: coredumpctl dump {0} -o core.{0} && stackshot dump --core core.{0}",
                       crash.pid);
  }
  // The second is for core_uses_pid.
  for (const std::string& pattern : {setting, setting + ".%p"}) {
    for (const std::string& path : paths_like(core_glob(pattern, crash))) {
      exit.fatal_tid = fatal_thread_in(path, crash);
      if (exit.fatal_tid == 0) continue;
      exit.core = path;
      return fmt::format("It left the core {}, which `stackshot dump --core` reads.", path);
    }
  }
  return fmt::format("Its core went to {}. `stackshot dump --core` reads such a file.", setting);
}

}  // namespace stackshot
