#include "name_parser.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace stackshot {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr int kMostNesting = 8;

bool starts_with_word(std::string_view text, std::string_view word) {
  return text.starts_with(word) &&
         (text.size() == word.size() || !is_identifier_character(text[word.size()]));
}

/// The length of the `operator` and its symbol that the text starts with, or 0.
std::size_t operator_length(std::string_view text) {
  static constexpr std::array<std::string_view, 44> kLongestFirst = {
      " delete[]", " new[]", " delete", " new", "<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
      ">>",        "<=",     ">=",      "==",   "!=",  "&&",  "||",  "++",  "--", "+=", "-=",
      "*=",        "/=",     "%=",      "&=",   "|=",  "^=",  "->",  "<",   ">",  "+",  "-",
      "*",         "/",      "%",       "&",    "|",   "^",   "~",   "!",   "=",  ",",  "\"\" "};
  if (!starts_with_word(text, kOperator)) return 0;
  text.remove_prefix(kOperator.size());
  for (const std::string_view symbol : kLongestFirst) {
    const bool is_word = is_identifier_character(symbol.back());
    if (is_word ? starts_with_word(text, symbol) : text.starts_with(symbol)) {
      return kOperator.size() + symbol.size();
    }
  }
  return 0;
}

/// The bracketed group that the text starts with, or all of the text where it never closes.
std::string_view leading_group(std::string_view text) {
  int angles = 0;
  int others = 0;  // Inside these, < and > may be comparisons.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '(' || character == '[' || character == '{') {
      ++others;
    } else if (character == ')' || character == ']' || character == '}') {
      --others;
    } else if (others == 0 && character == '<') {
      ++angles;
    } else if (others == 0 && character == '>' && text[at - 1] != '-') {
      --angles;
    } else if (others == 0 && character == 'o' && !is_identifier_character(text[at - 1])) {
      at += std::max<std::size_t>(operator_length(text.substr(at)), 1) - 1;
    }
    if (angles <= 0 && others <= 0) return text.substr(0, at + 1);
  }
  return text;
}

class Parser {
 public:
  Parser(std::string_view name, int nesting) : rest_(name), nesting_(nesting) {}

  ParsedName parse() && {
    while (!rest_.empty()) step();
    // A lambda has one operator, so naming it adds nothing.
    constexpr std::string_view kCall = "::operator()";
    if (name_.plain.ends_with("}::operator()")) name_.plain.resize(name_.plain.size() - kCall.size());
    for (Omission& omission : name_.omissions) {
      omission.position = std::min(omission.position, name_.plain.size());
    }
    return std::move(name_);
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool at_scope_start() const { return name_.plain.empty() || name_.plain.ends_with("::"); }

  void step() {
    if (const std::size_t size = operator_length(rest_); size > 0) {
      name_.plain += take(size);
      if (rest_.starts_with(" <")) take(1);
    } else if (rest_.starts_with("operator ")) {
      name_.plain += take(kOperator.size());
      in_conversion_ = true;
    } else if (is_identifier_character(rest_[0])) {
      while (!rest_.empty() && is_identifier_character(rest_[0])) name_.plain += take(1);
    } else if (rest_[0] == ' ') {
      space();
    } else if (std::string_view("<([{").find(rest_[0]) != std::string_view::npos) {
      group(take(leading_group(rest_).size()));
    } else {
      name_.plain += take(1);
    }
  }

  /// Ends a return type, unless a qualifier follows.
  void space() {
    take(1);
    if (in_conversion_) {
      name_.plain += ' ';
      return;
    }
    for (const std::string_view qualifier : {"const", "volatile", "restrict", "noexcept"}) {
      if (starts_with_word(rest_, qualifier)) {
        take(qualifier.size());
        return;
      }
    }
    if (rest_.starts_with('&')) {
      take(rest_.find_first_not_of('&'));
    } else if (!rest_.empty() && rest_[0] != '[') {
      name_ = {};
    }
  }

  void group(std::string_view text) {
    if (text == "(anonymous namespace)" || text == "{anonymous}") {
      if (rest_.starts_with("::")) take(2);
    } else if (text[0] == '{') {
      unnamed(text);
    } else if (text[0] == '<' && at_scope_start() && rest_.starts_with("::")) {
      rust_self_type(text);
    } else if (text[0] == '<') {
      if (name_.plain.ends_with("::")) name_.plain.resize(name_.plain.size() - 2);  // Rust's f::<T>.
      name_.omissions.push_back({name_.plain.size(), text});
    } else if (text.starts_with("(*") && name_.plain.empty() && nesting_ < kMostNesting) {
      // A function that returns a pointer to a function sits inside its return type.
      name_ = Parser(text.substr(2, text.size() - 3), nesting_ + 1).parse();
      rest_ = {};
    } else if (text[0] == '(') {
      in_conversion_ = false;
      if (rest_.starts_with("::") || rest_.starts_with(" const::")) {
        name_.omissions.push_back({name_.plain.size(), text});
      }
    }
  }

  /// {lambda(int)#2} becomes {lambda#2}, and Rust's {{closure}} becomes {closure}.
  void unnamed(std::string_view text) {
    if (text.starts_with("{{") && text.ends_with("}}")) {
      name_.plain += text.substr(1, text.size() - 2);
    } else if (text.starts_with("{lambda") && text.find('#') != std::string_view::npos) {
      name_.plain += "{lambda";
      name_.plain += text.substr(text.rfind('#'));
    } else {
      name_.plain += text;
    }
  }

  /// <Type as Trait>::method and <impl Trait for Type>::method are both Type::method. Where the type has no
  /// name of its own, as T or &dyn Fn() has not, the trait says more.
  void rust_self_type(std::string_view text) {
    const auto is_path = [](std::string_view type) {
      const std::size_t end = type.find_first_of(" <&*[(:");
      return end != std::string_view::npos && end > 0 && type[end] == ':';
    };
    std::string_view type = text.substr(1, text.size() - 2);
    if (type.starts_with("impl ")) {
      const std::size_t target = type.rfind(" for ");
      type.remove_prefix(target == std::string_view::npos ? 5 : target + 5);
    } else if (const std::size_t trait = type.rfind(" as "); trait != std::string_view::npos) {
      type = is_path(type) ? type.substr(0, trait) : type.substr(trait + 4);
    }
    name_.plain += is_path(type) && nesting_ < kMostNesting ? Parser(type, nesting_ + 1).parse().plain
                                                            : std::string(type);
    name_.omissions.push_back({name_.plain.size(), text});
  }

  std::string_view rest_;
  int nesting_;
  bool in_conversion_ = false;  // In `operator TYPE`, where a space ends nothing.
  ParsedName name_;
};

}  // namespace

bool is_identifier_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) != 0 || character == '_' || character == '$' || byte >= 0x80;
}

ParsedName parse_name(std::string_view name) {
  if (name.find_first_of("<({") == std::string_view::npos) return {std::string(name), {}};
  ParsedName parsed = Parser(name, 0).parse();
  if (parsed.plain.empty()) return {std::string(name), {}};
  return parsed;
}

}  // namespace stackshot
