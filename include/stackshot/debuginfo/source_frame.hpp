#pragma once

#include <cstdint>
#include <string>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

struct SourceLine {
  std::string file;
  std::uint32_t line = 0;

  bool is_known() const { return !file.empty() && line != 0; }
};

/// One function at an address. Inlining puts several there.
struct SourceFrame {
  std::string name;
  std::string symbol;
  Address nameless_start = 0;
  SourceLine definition;
  SourceLine place;
};

}  // namespace stackshot
