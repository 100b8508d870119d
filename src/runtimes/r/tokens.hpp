#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stackshot::r {

struct Token {
  /// A sign is an operator, a bracket or a reserved word.
  enum class Kind : std::uint8_t { symbol, string, constant, sign, newline, end };

  Kind kind = Kind::end;
  std::string text;  // Without quotes and escapes.
  std::uint32_t line = 0;

  bool is(std::string_view sign) const { return kind == Kind::sign && text == sign; }
};

/// Cuts R code into tokens ("R Language Definition", 10.3). Lines end in LF. A copy goes on from the same
/// place.
class Tokens {
 public:
  Tokens(std::string_view text, std::uint32_t first_line) : rest_(text), line_(first_line) {}

  Token next();

 private:
  std::string_view take(std::size_t size);
  bool is_at(std::string_view letters, std::size_t offset = 0) const;
  std::string number();
  std::string quoted();
  std::string escaped();
  std::string raw_string();
  Token word();

  std::string_view rest_;
  std::uint32_t line_;
};

}  // namespace stackshot::r
