#include "tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "stackshot/runtimes/r/syntax.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::r {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

bool is_in_word(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || std::isalnum(byte) != 0 || letter == '.' || letter == '_';
}

}  // namespace

std::string_view Tokens::take(std::size_t size) {
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(taken.size());
  line_ += static_cast<std::uint32_t>(std::ranges::count(taken, '\n'));
  return taken;
}

bool Tokens::is_at(std::string_view letters, std::size_t offset) const {
  return offset < rest_.size() && letters.find(rest_[offset]) != std::string_view::npos;
}

std::string Tokens::number() {
  const bool is_hex = is_at("0") && is_at("xX", 1);
  std::string digits(take(is_hex ? 2 : 0));
  while (is_at(is_hex ? kHexDigits : kDigits) || is_at(".")) digits += take(1);
  if (is_at(is_hex ? "pP" : "eE")) {
    digits += take(is_at("+-", 1) ? 2 : 1);
    digits += take(rest_.find_first_not_of(kDigits));
  }
  if (is_at("Li")) take(1);
  return spell_number(std::strtod(digits.c_str(), nullptr));
}

/// After a backslash. A letter beyond ASCII is left out, as spell_string() leaves it out.
std::string Tokens::escaped() {
  const auto coded = [&](std::string_view digits, int base, std::size_t most) {
    const std::size_t size = rest_.substr(0, most).find_first_not_of(digits);
    const int code = parse_integer<int>(take(std::min(size, most)), base).value_or(0x80);
    return code < 0x80 ? std::string(1, static_cast<char>(code)) : std::string();
  };
  if (is_at("01234567")) return coded("01234567", 8, 3);
  const std::string_view letter = take(1);
  if (letter == "x") return coded(kHexDigits, 16, 2);
  if (letter == "u" || letter == "U") {
    const std::size_t braces = take(is_at("{") ? 1 : 0).size();
    std::string code = coded(kHexDigits, 16, letter == "u" ? 4 : 8);
    take(braces);
    return code;
  }
  constexpr std::string_view kLetters = "abfnrtv", kMeanings = "\a\b\f\n\r\t\v";
  const std::size_t known = letter.empty() ? std::string_view::npos : kLetters.find(letter);
  return std::string(known == std::string_view::npos ? letter : kMeanings.substr(known, 1));
}

std::string Tokens::quoted() {
  const std::string_view quote = take(1);
  std::string text;
  for (std::string_view letter = take(1); !letter.empty() && letter != quote; letter = take(1))
    text += letter == "\\" ? escaped() : std::string(letter);
  return text;
}

/// As in r"(...)" or r'--[...]--'.
std::string Tokens::raw_string() {
  const std::string_view quote = take(2).substr(1);
  const std::string_view dashes = take(rest_.find_first_not_of('-'));
  const std::string_view bracket = take(1);
  std::string closing = bracket == "(" ? ")" : bracket == "[" ? "]" : "}";
  closing.append(dashes).append(quote);
  std::string text(take(rest_.find(closing)));
  take(closing.size());
  return text;
}

Token Tokens::word() {
  using namespace std::string_view_literals;
  constexpr std::array kReserved = {"if"sv,     "else"sv,     "for"sv,  "in"sv,   "while"sv,
                                    "repeat"sv, "function"sv, "next"sv, "break"sv};
  const std::string_view text =
      take(static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_in_word) - rest_.begin()));
  if (text.starts_with("NA_") && text.ends_with('_')) return {Token::Kind::constant, "NA", line_};
  // TRUE, NULL, Inf and their like pass for symbols, here and in R's memory.
  return {std::ranges::count(kReserved, text) > 0 ? Token::Kind::sign : Token::Kind::symbol,
          std::string(text), line_};
}

Token Tokens::next() {
  using Kind = Token::Kind;
  take(rest_.find_first_not_of(" \t\f\r"));
  if (is_at("#")) take(rest_.find('\n'));
  const std::uint32_t line = line_;
  if (rest_.empty()) return {Kind::end, {}, line};
  if (is_at("\n")) return {Kind::newline, std::string(take(1)), line};
  if (is_at(kDigits) || (is_at(".") && is_at(kDigits, 1))) return {Kind::constant, number(), line};
  if (is_at("rR") && is_at("\"'", 1)) return {Kind::string, raw_string(), line};
  if (is_at("\"'")) return {Kind::string, quoted(), line};
  if (is_at("`")) return {Kind::symbol, quoted(), line};
  if (is_in_word(rest_[0])) return word();
  if (const std::size_t end = is_at("%") ? rest_.find_first_of("%\n", 1) : 0; end > 0 && is_at("%", end))
    return {Kind::sign, std::string(take(end + 1)), line};
  for (const std::string_view sign :
       {"<<-", "->>", ":::", "<-", "->", "<=", ">=", "==", "!=", "&&", "||", "|>", "::", ":=", "[[", "**"}) {
    if (rest_.starts_with(sign)) return {Kind::sign, std::string(take(sign.size())), line};
  }
  return {Kind::sign, std::string(take(1)), line};
}

}  // namespace stackshot::r
