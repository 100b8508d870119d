#include "stackshot/analysis/names/names.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <span>

#include "name_parser.hpp"
#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {
namespace {

/// Names that still collide after this many words are numbered.
constexpr std::size_t kMostMarks = 3;

/// A qualified name, number or sign in the part of a name that was left out.
struct Word {
  std::string_view text;
  std::size_t position = 0;  // Of its omission in the plain name.
  bool is_first = false;     // In that omission.

  bool operator==(const Word& other) const { return text == other.text; }
  auto operator<=>(const Word& other) const { return text <=> other.text; }
};

/// The functions of one plain name that also share their template arguments.
struct Variant {
  std::vector<Word> words;
  std::vector<Id> functions;
  std::vector<Word> marks;  // The words that tell it from the other variants.
  std::size_t number = 0;   // Where the marks are not enough.
};

std::vector<Word> words_of(const std::vector<Omission>& omissions) {
  std::vector<Word> words;
  for (const auto& [position, text] : omissions) {
    const std::size_t before = words.size();
    for (std::size_t at = 0; at < text.size();) {
      std::size_t end = at;
      while (end < text.size() &&
             (is_identifier_character(text[end]) || text[end] == ':' || text[end] == '-')) {
        ++end;
      }
      if (end == at && (text[at] == '*' || text[at] == '&')) ++end;
      std::string_view word = text.substr(at, end - at);
      if (word.ends_with("::")) word.remove_suffix(2);
      if (!word.empty()) words.push_back({word, position, words.size() == before});
      at = std::max(end, at + 1);
    }
  }
  return words;
}

std::string_view unqualified(std::string_view word) {
  const std::size_t scope = word.rfind("::");
  return scope == std::string_view::npos || scope + 2 == word.size() ? word : word.substr(scope + 2);
}

/// Marks each variant with the first word in which it differs from the others, then does the same among
/// those that still agree. They are sorted by their words, and agree before `from`.
void tell_apart(std::span<Variant> variants, std::size_t from, std::size_t depth) {
  if (variants.size() < 2) return;
  if (depth == kMostMarks) {
    for (std::size_t index = 0; index < variants.size(); ++index) variants[index].number = index + 1;
    return;
  }
  const std::vector<Word>& first = variants.front().words;
  const std::vector<Word>& last = variants.back().words;
  while (from < first.size() && first[from] == last[from]) ++from;
  if (from == first.size()) variants = variants.subspan(1);  // Its lack of a mark is what sets it apart.

  std::map<std::string_view, std::string_view> qualified;
  bool needs_scopes = false;
  for (const Variant& variant : variants) {
    const std::string_view word = variant.words[from].text;
    needs_scopes |= qualified.emplace(unqualified(word), word).first->second != word;
  }
  while (!variants.empty()) {
    Word mark = variants.front().words[from];
    const auto other =
        std::ranges::find_if(variants, [&](const Variant& v) { return v.words[from] != mark; });
    const auto count = static_cast<std::size_t>(other - variants.begin());
    if (!needs_scopes) mark.text = unqualified(mark.text);
    for (Variant& variant : variants.first(count)) {
      variant.marks.push_back({mark.text, variant.words[from].position, variant.words[from].is_first});
    }
    tell_apart(variants.first(count), from + 1, depth + 1);
    variants = variants.subspan(count);
  }
}

std::string marked_name(const std::string& plain, const Variant& variant) {
  std::string name;
  std::size_t copied = 0;
  for (const Word& mark : variant.marks) {
    if (!name.empty() && mark.position <= copied) {
      name.back() = ',';
    } else {
      name += plain.substr(copied, mark.position - copied) + (mark.is_first ? "<" : "<..");
      copied = mark.position;
    }
    name += fmt::format("{}>", mark.text);
  }
  name += plain.substr(copied);
  return variant.number == 0 ? name : fmt::format("{}#{}", name, variant.number);
}

/// Splits what the compiler appends to an OpenMP body's name from the function that holds the construct.
bool split_openmp_body(std::string_view name, std::string& host, std::string& number) {
  static const RE2 body(R"((?s)(.*?)(?: \[clone )?\.(?:_omp_fn\.(\d+)|omp_outlined|omp_task_entry).*)");
  return name.find("omp_") != std::string_view::npos &&
         RE2::FullMatch({name.data(), name.size()}, body, &host, &number);
}

/// clang calls a lambda that is local to its file `$_3`.
std::string with_lambdas_spelled_out(std::string name) {
  static const RE2 lambda(R"(\$_(\d+)::(operator\(\)|__invoke))");
  if (name.find('$') != std::string::npos) RE2::GlobalReplace(&name, lambda, R"({lambda#\1}::\2)");
  return name;
}

}  // namespace

bool is_openmp_body(std::string_view name) {
  std::string host;
  std::string number;
  return split_openmp_body(name, host, number);
}

std::string without_clone_suffix(std::string_view name) {
  static const RE2 suffix(
      R"((?: \[clone |\b)(?:\.(?:cold|isra|part|constprop|lto_priv|llvm|__uniq|localalias|specialized)(?:\.\d+)*\b)+\]?)"
      R"(|::h[0-9a-f]{16}$)");
  std::string result(name);
  if (name.find('.') != std::string_view::npos || name.find("::h") != std::string_view::npos) {
    RE2::GlobalReplace(&result, suffix, "");
  }
  return result;
}

std::vector<FunctionName> name_functions(const Recording& recording) {
  std::vector<FunctionName> names(recording.functions.size());
  std::vector<std::string> spellings(names.size());  // The words below point into these.
  std::map<std::string, std::map<std::vector<Word>, std::vector<Id>>> by_plain_name;
  for (Id id = 0; id < names.size(); ++id) {
    const Function& function = recording.functions[id];
    if (function.name.empty()) {
      names[id].plain = fmt::format("{}+{:#x}", recording.modules[function.module].name(), function.address);
      names[id].distinct = names[id].plain;
      continue;
    }
    if (is_script(function.language)) {
      names[id] = {function.name, function.name};
      continue;
    }
    std::string number;
    const bool is_body = split_openmp_body(function.name, spellings[id], number);
    spellings[id] = with_lambdas_spelled_out(without_clone_suffix(is_body ? spellings[id] : function.name));
    ParsedName parsed = parse_name(spellings[id]);
    if (is_body) {
      if (!parsed.plain.empty()) parsed.plain += "::";
      parsed.plain += !number.empty()      ? fmt::format("{{omp#{}}}", number)
                      : function.line != 0 ? fmt::format("{{omp:{}}}", function.line)
                                           : "{omp}";
    }
    names[id].plain = parsed.plain;
    by_plain_name[parsed.plain][words_of(parsed.omissions)].push_back(id);
  }
  for (const auto& [plain, by_words] : by_plain_name) {
    std::vector<Variant> variants;
    variants.reserve(by_words.size());
    for (const auto& [words, functions] : by_words) variants.push_back({words, functions});
    tell_apart(variants, 0, 0);
    for (const Variant& variant : variants) {
      for (const Id id : variant.functions) names[id].distinct = marked_name(plain, variant);
    }
  }
  return names;
}

}  // namespace stackshot
