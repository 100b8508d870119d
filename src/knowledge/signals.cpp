#include "stackshot/knowledge/signals.hpp"

#include <csignal>
#include <map>
#include <set>

namespace stackshot {

// Those of signal(7) that commonly end a process. sigabbrev_np needs a newer glibc than clusters have.
std::string signal_name(int signal) {
  static const std::map<int, const char*> names = {
      {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},
      {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"}, {SIGUSR1, "SIGUSR1"}, {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"}, {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"},
      {SIGXFSZ, "SIGXFSZ"}, {SIGSYS, "SIGSYS"}};
  const auto name = names.find(signal);
  return name != names.end() ? name->second : "signal " + std::to_string(signal);
}

bool is_crash(int signal) {
  static const std::set<int> crashes = {SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
                                        SIGKILL, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
  return crashes.contains(signal);
}

}  // namespace stackshot
