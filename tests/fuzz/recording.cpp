#include "input.hpp"
#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/views/text/text.hpp"

using namespace stackshot;

// Whatever is accepted must also be safe to report on.
void fuzz(std::string_view input) {
  try {
    const Recording recording = parse_recording(input, "input");
    report_text(analyze(recording, {}), {}, "");
  } catch (const Error&) {
    return;
  }
}
