#include "input.hpp"
#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/zstd.hpp"
#include "stackshot/views/text/text.hpp"

using namespace stackshot;

// Whatever is accepted must also be safe to report on.
void fuzz(std::string_view input) {
  try {
    // Far below the real limit, which would only measure the machine's memory.
    constexpr std::size_t kMostUnpacked = 1 << 20;
    if (std::string text; is_zstd(input)) zstd_unpack(input, kMostUnpacked, text);
    const Recording recording = parse_recording(input, "input");
    report_text(analyze(recording, {}), {}, "");
  } catch (const Error&) {
    return;
  } catch (const ZstdFault&) {
    return;
  }
}
