#include "stackshot/modules/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "stackshot/support/clock.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// Null where it is not installed, and in a static program. Then `debuginfod-find` does its work.
void* client_library() {
  static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_NOW);
  return library;
}

Error missing_client() {
  return {"--debuginfod needs the debuginfod client",
          "Install the program debuginfod-find: the package debuginfod, or elfutils-debuginfod-client."};
}

template <typename Function>
Function* client_function(const char* name) {
  void* function = ::dlsym(client_library(), name);
  if (function == nullptr) throw missing_client();
  return reinterpret_cast<Function*>(function);
}

#define CLIENT(function) client_function<decltype(function)>(#function)

constexpr double kQuietSeconds = 1;
/// The client's own patience is 90 seconds, three times over, for each file.
constexpr int kUsualPatienceSeconds = 10;

std::atomic<bool> is_stopped = false;

int patience_seconds() {
  const char* chosen = std::getenv("DEBUGINFOD_TIMEOUT");
  return parse_integer<int>(chosen != nullptr ? chosen : "").value_or(kUsualPatienceSeconds);
}

struct Wait {
  std::string name;
  Time began = Clock::now();
  Time last_heard = began;
  long bytes = 0;
  bool is_announced = false;
  bool is_silent = false;
};

void announce_if_long(Wait& wait) {
  if (to_seconds(Clock::now() - wait.began) < kQuietSeconds || std::exchange(wait.is_announced, true)) return;
  tell(fmt::format("waiting for a debuginfod server to send the debug file of {}", wait.name),
       "Ctrl-C ends the wait, and loses no samples.");
}

/// The client calls this at least once a second, and gives up unless it returns 0:
/// debuginfod_find_debuginfo(3), "PROGRESS CALLBACK".
int watch(debuginfod_client* client, long progress, long /*total*/) {
  Wait& wait = *static_cast<Wait*>(CLIENT(debuginfod_get_user_data)(client));
  const Time now = Clock::now();
  // Until a server has answered there is no URL, and the progress only counts these calls.
  if (CLIENT(debuginfod_get_url)(client) != nullptr && std::exchange(wait.bytes, progress) != progress)
    wait.last_heard = now;
  announce_if_long(wait);
  const int patience = patience_seconds();
  wait.is_silent |= patience > 0 && to_seconds(now - wait.last_heard) >= patience;
  return wait.is_silent || is_stopped ? 1 : 0;
}

Fetched ask_through_library(const std::string& build_id, const std::string& name) {
  debuginfod_client* client = CLIENT(debuginfod_begin)();
  if (client == nullptr) return {.failure = "its client could not start"};
  Wait wait{name};
  CLIENT(debuginfod_set_user_data)(client, &wait);
  CLIENT(debuginfod_set_progressfn)(client, watch);
  const auto* id = reinterpret_cast<const unsigned char*>(build_id.c_str());
  const int result = CLIENT(debuginfod_find_debuginfo)(client, id, /*0 means hex text*/ 0, nullptr);
  CLIENT(debuginfod_end)(client);
  if (result >= 0) return {Descriptor(result)};
  if (wait.is_silent || result == -ETIME)
    return {.failure =
                fmt::format("the server sent nothing for {} s (DEBUGINFOD_TIMEOUT)", patience_seconds())};
  return {.failure = result == -ENOENT ? "" : system_message(-result)};
}

Fetched ask_through_program(const std::string& build_id, const std::string& name) {
  Wait wait{name};
  const auto keep_waiting = [&] {
    announce_if_long(wait);
    return !is_stopped;
  };
  const auto output =
      run_program({"env", "LC_ALL=C", fmt::format("DEBUGINFOD_TIMEOUT={}", patience_seconds()),
                   "DEBUGINFOD_RETRY_LIMIT=0", "debuginfod-find", "debuginfo", build_id},
                  {}, keep_waiting);
  if (!output) return {.failure = "its client could not start"};
  Descriptor file(::open(std::string(trim(output->out)).c_str(), O_RDONLY | O_CLOEXEC));
  // Its last words are those of the error number.
  const std::string_view said = trim(output->err);
  if (file || said.ends_with(system_message(ENOENT))) return {std::move(file)};
  return {.failure =
              said.empty() ? "its client gave no file" : std::string(said.substr(said.rfind('\n') + 1))};
}

Fetched ask_servers(const std::string& build_id, const std::string& name) {
  return client_library() != nullptr ? ask_through_library(build_id, name)
                                     : ask_through_program(build_id, name);
}

}  // namespace

void check_debuginfod() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0') {
    throw UsageError("--debuginfod has no server to ask",
                     "Set DEBUGINFOD_URLS to your distribution's server.");
  }
  if (client_library() == nullptr && !run_program({"debuginfod-find", "--version"})) throw missing_client();
}

Fetched fetch_debug_file(const std::string& build_id, const std::string& name) {
  static std::mutex mutex;
  static std::string failure;
  const std::scoped_lock lock(mutex);
  Fetched fetched =
      failure.empty() && !is_stopped ? ask_servers(build_id, name) : Fetched{.failure = failure};
  if (is_stopped && !fetched.file) fetched.failure = "the wait for it was interrupted";
  failure = fetched.failure;
  return fetched;
}

void stop_debuginfod() { is_stopped = true; }

}  // namespace stackshot
