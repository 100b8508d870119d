#include "stackshot/modules/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>

#include "stackshot/support/error.hpp"

namespace stackshot {
namespace {

template <typename Function>
Function* client_function(const char* name) {
  static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_NOW);
  void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw Error("--debuginfod needs the debuginfod client library",
                "Install it: sudo apt-get install libdebuginfod1");
  }
  return reinterpret_cast<Function*>(function);
}

#define CLIENT(function) client_function<decltype(function)>(#function)

}  // namespace

void check_debuginfod() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0') {
    throw UsageError("--debuginfod has no server to ask",
                     "Set DEBUGINFOD_URLS to your distribution's server.");
  }
  CLIENT(debuginfod_begin);
}

Descriptor fetch_debug_file(const std::string& build_id) {
  debuginfod_client* client = CLIENT(debuginfod_begin)();
  if (client == nullptr) return {};
  const auto* id = reinterpret_cast<const unsigned char*>(build_id.c_str());
  Descriptor file(CLIENT(debuginfod_find_debuginfo)(client, id, /*0 means hex text*/ 0, nullptr));
  CLIENT(debuginfod_end)(client);
  return file;
}

}  // namespace stackshot
