#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

/// Each fuzzer defines this.
void fuzz(std::string_view input);

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is a single file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
