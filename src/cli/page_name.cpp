#include "page_name.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot::cli {

void check_page_name(const std::string& output, const std::vector<std::string>& recordings) {
  const std::string_view name = base_name(output);
  if (name.find('.') != std::string_view::npos && !name.ends_with(".html") && !name.ends_with(".htm"))
    throw UsageError(fmt::format("the page cannot be called {}", output),
                     "Give -o a name that ends in .html.");
  for (const std::string& file : recordings) {
    if (std::error_code absent; std::filesystem::equivalent(file, output, absent))
      throw UsageError(fmt::format("the page must not replace the recording {}", file),
                       "Give -o another name.");
  }
  check_writable(output);
}

}  // namespace stackshot::cli
