// Gives the trees that R's own parser would ("R Language Definition", 10.4, and the help page "Syntax").

#include <algorithm>
#include <map>
#include <utility>

#include "stackshot/runtimes/r/syntax.hpp"
#include "tokens.hpp"

namespace stackshot::r {
namespace {

/// From the loosest to the tightest.
enum Binding : std::uint8_t {
  kAny,
  kHelp,
  kEquals,
  kLeftArrow,
  kRightArrow,
  kTilde,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kSum,
  kProduct,
  kSpecial,
  kSequence,
  kSign,
  kPower,
};

Binding binding_of(const Token& token) {
  static const std::map<std::string_view, Binding> bindings = {
      {"?", kHelp},        {"=", kEquals},      {"<-", kLeftArrow},   {"<<-", kLeftArrow},
      {":=", kLeftArrow},  {"->", kRightArrow}, {"->>", kRightArrow}, {"~", kTilde},
      {"|", kOr},          {"||", kOr},         {"&", kAnd},          {"&&", kAnd},
      {"<", kComparison},  {">", kComparison},  {"<=", kComparison},  {">=", kComparison},
      {"==", kComparison}, {"!=", kComparison}, {"+", kSum},          {"-", kSum},
      {"*", kProduct},     {"/", kProduct},     {"|>", kSpecial},     {":", kSequence},
      {"^", kPower},       {"**", kPower}};
  if (token.kind != Token::Kind::sign) return kAny;
  if (token.text.starts_with('%')) return kSpecial;
  const auto found = bindings.find(token.text);
  return found == bindings.end() ? kAny : found->second;
}

struct SyntaxError {};

void append(Expression& call, Expression part) {
  call.depth = std::max(call.depth, part.depth + 1);
  if (call.depth > kDeepestExpression) throw SyntaxError();
  call.parts.push_back(std::move(part));
}

template <typename... Parts>
Expression call_of(std::string_view name, std::uint32_t line, Parts&&... parts) {
  Expression call{.line = line};
  append(call, {.text = std::string(name), .line = line});
  (append(call, std::forward<Parts>(parts)), ...);
  return call;
}

/// `x |> f(y)` is `f(x, y)`, unless `_` stands for x: as an argument, or at the head of `_$a[1]`.
Expression piped(Expression value, Expression call) {
  if (call.parts.empty()) throw SyntaxError();
  call.depth += value.depth + 1;
  if (call.depth > kDeepestExpression) throw SyntaxError();
  Expression* head = &call;
  while (head->parts.size() > 1) head = &head->parts[1];
  const auto placeholder = std::ranges::find(call.parts, "_", &Expression::text);
  if (placeholder != call.parts.end()) head = &*placeholder;
  if (head->text == "_") {
    value.tag = head->tag;
    *head = std::move(value);
  } else {
    call.parts.insert(call.parts.begin() + 1, std::move(value));
  }
  return call;
}

class Parser {
 public:
  Parser(std::string_view text, std::uint32_t first_line)
      : tokens_(text, first_line), next_(tokens_.next()) {}

  std::vector<Expression> script() {
    std::vector<Expression> all;
    while (skip_separators(), next_.kind != Token::Kind::end) {
      try {
        all.push_back(statement());
      } catch (const SyntaxError&) {
        inside_ = Inside::script;
        depth_ = 0;
        while (next_.kind != Token::Kind::newline && next_.kind != Token::Kind::end) take();
      }
    }
    return all;
  }

 private:
  /// It decides what the end of a line means.
  enum class Inside : std::uint8_t { script, braces, brackets };

  Token take() { return std::exchange(next_, tokens_.next()); }

  void skip_newlines() {
    while (next_.kind == Token::Kind::newline) take();
  }

  void skip_separators() {
    while (next_.kind == Token::Kind::newline || next_.is(";")) take();
  }

  const Token& peek() {
    if (inside_ == Inside::brackets) skip_newlines();
    return next_;
  }

  bool accept(std::string_view sign) {
    const bool is_there = peek().is(sign);
    if (is_there) take();
    return is_there;
  }

  void expect(std::string_view sign) {
    skip_newlines();
    if (!accept(sign)) throw SyntaxError();
  }

  Expression statement() {
    Expression whole = expression(kAny);
    if (next_.kind != Token::Kind::newline && next_.kind != Token::Kind::end && !next_.is(";") &&
        !next_.is("}"))
      throw SyntaxError();
    return whole;
  }

  /// Takes the operators that bind more tightly than `outer`.
  Expression expression(int outer) {
    if (++depth_ > kDeepestExpression) throw SyntaxError();
    skip_newlines();
    // An operator's line is that on which its expression starts: what a chain of them runs may be anywhere.
    const std::uint32_t line = next_.line;
    Expression left = operand();
    for (Binding binding = kAny; (binding = binding_of(peek())) > outer;) {
      const std::string sign = take().text;
      const bool groups_right = binding == kEquals || binding == kLeftArrow || binding == kPower;
      Expression right = expression(groups_right ? binding - 1 : binding);
      if (sign == "|>") {
        left = piped(std::move(left), std::move(right));
      } else if (binding == kRightArrow) {
        left = call_of(sign == "->" ? "<-" : "<<-", line, std::move(right), std::move(left));
      } else {
        left = call_of(binding == kPower ? "^" : sign, line, std::move(left), std::move(right));
      }
    }
    --depth_;
    return left;
  }

  Expression operand() {
    const bool is_string = next_.kind == Token::Kind::string;
    Expression left = next_.kind == Token::Kind::sign ? construct(take()) : leaf();
    if (is_string && peek().is("(")) left.text = left.literal;
    for (;;) {
      const std::uint32_t line = peek().line;
      if (accept("(")) {
        Expression call{.line = line};
        append(call, std::move(left));
        left = with_arguments(std::move(call), ")");
      } else if (accept("[")) {
        left = with_arguments(call_of("[", line, std::move(left)), "]");
      } else if (accept("[[")) {
        left = with_arguments(call_of("[[", line, std::move(left)), "]");
        expect("]");
      } else if (next_.is("$") || next_.is("@") || next_.is("::") || next_.is(":::")) {
        const std::string sign = take().text;
        skip_newlines();
        left = call_of(sign, line, std::move(left), leaf());
      } else {
        return left;
      }
    }
  }

  Expression leaf() {
    if (next_.kind > Token::Kind::constant) throw SyntaxError();
    Token token = take();
    if (token.kind != Token::Kind::string) return {.text = std::move(token.text), .line = token.line};
    return {.text = spell_string(token.text), .line = token.line, .literal = std::move(token.text)};
  }

  /// What starts with a sign.
  Expression construct(const Token& first) {
    const std::string& sign = first.text;
    const std::uint32_t line = first.line;
    if (sign == "-" || sign == "+") return call_of(sign, line, expression(kSign));
    if (sign == "!") return call_of(sign, line, expression(kNot));
    if (sign == "~" || sign == "?") return call_of(sign, line, expression(binding_of(first)));
    if (sign == "break" || sign == "next") return call_of(sign, line);
    if (sign == "repeat") return call_of(sign, line, expression(kHelp));
    if (sign == "(") return call_of(sign, line, enclosed());
    if (sign == "{") return block(line);
    if (sign != "if" && sign != "while" && sign != "for" && sign != "function" && sign != "\\")
      throw SyntaxError();
    expect("(");
    Expression call = call_of(sign == "\\" ? "function" : sign, line);
    if (sign == "for") {
      skip_newlines();
      append(call, leaf());
      expect("in");
    }
    append(call, call.parts[0].text == "function" ? formals(line) : enclosed());
    append(call, expression(kHelp));
    if (sign == "if" && accept_else()) append(call, expression(kHelp));
    return call;
  }

  bool accept_else() {
    Tokens ahead = tokens_;
    Token token = next_;
    while (inside_ != Inside::script && token.kind == Token::Kind::newline) token = ahead.next();
    if (token.is("else")) expect("else");
    return token.is("else");
  }

  Expression enclosed() {
    const Inside outside = std::exchange(inside_, Inside::brackets);
    Expression inner = expression(kAny);
    expect(")");
    inside_ = outside;
    return inner;
  }

  Expression block(std::uint32_t line) {
    const Inside outside = std::exchange(inside_, Inside::braces);
    Expression call = call_of("{", line);
    while (skip_separators(), !accept("}")) append(call, statement());
    inside_ = outside;
    return call;
  }

  /// A parameter with no default is a named argument with no value.
  Expression formals(std::uint32_t line) {
    Expression list = with_arguments(call_of(kFormals, line), ")");
    for (auto part = list.parts.begin() + 1; part != list.parts.end(); ++part) {
      if (part->tag.empty()) std::swap(part->tag, part->text);
    }
    return list;
  }

  Expression with_arguments(Expression call, std::string_view closing) {
    const Inside outside = std::exchange(inside_, Inside::brackets);
    // f() has no argument, and x[] has an empty one.
    if (!peek().is(")")) {
      do {
        append(call, argument(closing));
      } while (accept(","));
    }
    expect(closing);
    inside_ = outside;
    return call;
  }

  Expression argument(std::string_view closing) {
    std::string tag;
    if (peek().kind == Token::Kind::symbol || next_.kind == Token::Kind::string) {
      Tokens ahead = tokens_;
      Token after = ahead.next();
      while (after.kind == Token::Kind::newline) after = ahead.next();
      if (after.is("=")) {
        tag = take().text;
        expect("=");
      }
    }
    Expression value =
        peek().is(",") || next_.is(closing) ? Expression{.line = next_.line} : expression(kAny);
    value.tag = std::move(tag);
    return value;
  }

  Tokens tokens_;
  Token next_;
  Inside inside_ = Inside::script;
  std::uint32_t depth_ = 0;
};

}  // namespace

std::vector<Expression> parse(std::string_view text, std::uint32_t first_line) {
  return Parser(text, first_line).script();
}

}  // namespace stackshot::r
