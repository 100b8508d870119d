#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/targets.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/privacy.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot::cli {
namespace {

namespace fs = std::filesystem;

std::string tidy(const fs::path& path) {
  std::string text = path.lexically_normal();
  if (text.ends_with('/')) text.pop_back();
  return text;
}

}  // namespace

OptionGroup symbol_options() {
  return {"Symbols and source",
          {{"debug-dir", 0, "DIR", "Look for separate debug files here too, by build ID and by name.", true},
           {"source-map", 0, "OLD=NEW", "Source that was compiled under OLD is now under NEW.", true},
           {"debuginfod", 0, "",
            "Fetch missing debug files from the servers in DEBUGINFOD_URLS. Nothing else uses the network."},
           {"stanc", 0, "PATH", "The Stan compiler that makes a model's header again, where that is gone."},
           {"args", 0, "", "Keep the values of arguments in your own code. They may hold secrets."},
           command_lines_option(),
           {"no-source", 0, "", "Keep no source text."}}};
}

SymbolOptions symbols_from(const Arguments& arguments) {
  SymbolOptions options{.debuginfod = arguments.has("debuginfod"),
                        .source = !arguments.has("no-source"),
                        .arguments = arguments.has("args")};
  for (const std::string& folder : arguments.all("debug-dir")) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
      throw UsageError(fmt::format("--debug-dir cannot be '{}': there is no such folder", folder),
                       "Give the folder that holds the debug files, or their .build-id folder's parent.");
    }
    options.debug_folders.push_back(tidy(fs::absolute(folder)));
    vouch_for(options.debug_folders.back(), Holding::code);
  }
  for (const std::string& map : arguments.all("source-map")) {
    const std::size_t equals = map.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == map.size()) {
      throw UsageError(fmt::format("--source-map cannot be '{}'", map),
                       "Give OLD=NEW, such as /build/app=/home/me/app.");
    }
    options.source_maps.emplace_back(tidy(map.substr(0, equals)), tidy(fs::absolute(map.substr(equals + 1))));
    vouch_for(options.source_maps.back().second, Holding::source);
    vouch_for(options.source_maps.back().second, Holding::code);
  }
  if (const auto stanc = arguments.text("stanc")) {
    if (std::error_code ignored;
        !fs::is_regular_file(*stanc, ignored) || ::access(stanc->c_str(), X_OK) != 0) {
      throw UsageError(fmt::format("--stanc cannot be '{}': there is no such program", *stanc),
                       "Give the path of the stanc that compiled the model, such as cmdstan/bin/stanc.");
    }
    options.stanc = fs::absolute(*stanc);
  }
  if (options.arguments) note_private_input();
  return options;
}

}  // namespace stackshot::cli
