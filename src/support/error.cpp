#include "stackshot/support/error.hpp"

#include <unistd.h>

#include <system_error>

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

void tell(std::string_view message, std::string_view detail) {
  std::string text = "stackshot: " + printable(message) + "\n";
  for (const std::string_view line : split_lines(detail)) text += "  " + printable(line) + "\n";
  // One write, so that the messages of many ranks do not mix.
  write_all(STDERR_FILENO, text);
}

void tell(const Error& error) { tell(error.what(), error.remedy()); }

std::string system_message(int error_number) { return std::generic_category().message(error_number); }

}  // namespace stackshot
