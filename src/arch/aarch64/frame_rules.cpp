// "DWARF for the Arm 64-bit Architecture" adds two things that libunwind 1.6 refuses: instructions that say
// where the return address is signed, and a register for the length of scalable vectors. We strip every
// return address anyway, and the length is a constant. DWARF 5, 7.24 "Call Frame Information", has the
// operands.

#include "stackshot/arch/frame_rules.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "stackshot/support/bytes.hpp"

namespace stackshot::arch {
namespace {

using namespace std::string_view_literals;

/// A digit for so many bytes, n for a LEB128 number, and e for an expression.
std::string_view operands_of_rule(std::uint8_t rule) {
  constexpr std::array kStandard = {""sv,   "4"sv,  "1"sv,  "2"sv, "4"sv,  "nn"sv, "n"sv, "n"sv,
                                    "n"sv,  "nn"sv, ""sv,   ""sv,  "nn"sv, "n"sv,  "n"sv, "e"sv,
                                    "ne"sv, "nn"sv, "nn"sv, "n"sv, "nn"sv, "nn"sv, "ne"sv};
  constexpr std::uint8_t kArgumentsSize = 0x2e;
  if (rule < kStandard.size()) return kStandard.at(rule);
  return rule >> 6 == 2 || rule == kArgumentsSize ? "n" : "";
}

/// DW_OP_const2u, with the length in words that a process has here unless it asks for another.
std::string vector_length() {
  const int words = (std::max(::prctl(PR_SVE_GET_VL), 0) & PR_SVE_VL_LEN_MASK) / 8;
  return words == 0 ? "" : std::string{0x0a, static_cast<char>(words), 0};
}

}  // namespace

std::string portable_frame_rules(std::string_view rules) {
  constexpr std::uint8_t kSigns = 0x2d, kSignsWithPc = 0x2c;
  constexpr auto kReadLength = "\x92\x2e\0"sv;  // DW_OP_bregx VG, 0
  static const std::string length = vector_length();
  std::string portable(rules);
  const auto place_of = [&](std::string_view part) {
    return static_cast<std::size_t>(part.data() - rules.data());
  };
  for (ByteReader reader(rules); !reader.rest().empty();) {
    const std::size_t place = place_of(reader.rest());
    const auto rule = reader.read<std::uint8_t>();
    if (rule == kSigns || rule == kSignsWithPc) portable[place] = 0;  // DW_CFA_nop
    for (const char operand : operands_of_rule(rule)) {
      if (operand == 'n') {
        reader.uleb128();
      } else if (operand != 'e') {
        reader.take(static_cast<std::uint64_t>(operand - '0'));
      } else if (const std::string_view expression = reader.take(reader.uleb128());
                 expression.find(kReadLength) != std::string_view::npos) {
        portable.replace(place_of(expression) + expression.find(kReadLength), length.size(), length);
      }
    }
  }
  return portable == rules ? "" : portable;
}

}  // namespace stackshot::arch
