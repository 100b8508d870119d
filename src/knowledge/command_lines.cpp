#include "stackshot/knowledge/command_lines.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/reading_door.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

const std::string kLeftOut = "…";

bool suggests_secret(std::string_view name) {
  static const Pattern secret(
      "(?i)pass|pwd|secret|token|key|auth|cred|cookie|session|bearer|private|salt|signature|licen[cs]e|"
      "(^|[^a-z])(pw|pin|psk|otp|pat)([^a-z]|$)");
  return secret.matches(name);
}

/// With a unit, or as a list or a grid: 1d-8, 4GiB, 1,2,4, 64x64.
bool is_numeric_word(std::string_view word) {
  static const Pattern number(
      R"(^[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d{1,3})?([,x-]\d+\.?\d*)*([kKmMgGT]i?[bB]?|ms|s|h|%)?$)");
  return number.matches(word);
}

/// Takes the words in order, since an option decides about the word after it.
class WordScreen {
 public:
  explicit WordScreen(const std::function<bool(const std::string&)>& names_file) : names_file_(names_file) {}

  /// A server may have written a title with spaces over its whole command line.
  std::string program(const std::string& word) {
    static const Pattern plain(R"(^[\w[:^ascii:]./+-]*:?$)");
    follows_python_ = base_name(word).starts_with("python");
    if (plain.matches(word) || names_file_(word)) return word;
    std::string title;
    for (const std::string_view part : split(word, ' ')) {
      const std::string kept =
          title.empty() && plain.matches(part) ? std::string(part) : next(std::string(part));
      if (!kept.empty() && (kept != kLeftOut || !title.ends_with(kLeftOut)))
        title += (title.empty() ? "" : " ") + kept;
    }
    return title;
  }

  std::string next(const std::string& word) {
    static const Pattern module(R"(^[A-Za-z_][\w.]*$)");
    static const Pattern next_option("^--[a-z][a-z_-]*(=|$)");
    static const Pattern keyword("^[A-Za-z_.-]+$");
    const std::string before = std::exchange(previous_, word);
    if (std::exchange(awaits_secret_, false) && !next_option.matches(word)) return kLeftOut;
    const bool is_module = follows_python_ && before == "-m" && module.matches(word);
    std::string kept = is_module ? word : alone(word);
    // As in `config set password 1234`.
    if (kept == kLeftOut) awaits_secret_ = keyword.matches(word) && suggests_secret(word);
    // Python's own options end at its script or module.
    if (!word.starts_with('-') && before != "-X" && before != "-W")
      follows_python_ = base_name(word).starts_with("python");
    return kept;
  }

 private:
  std::string value(const std::string& text) const {
    static const Pattern script(
        R"(^([\w./+-]+\.(py|R|r|Rmd|ipynb|jl|sh|pl|rb|js|stan)|python[\d.]*|Rscript)$)");
    return text.empty() || is_numeric_word(text) || script.matches(text) || names_file_(text) ? text
                                                                                              : kLeftOut;
  }

  std::string alone(const std::string& word) {
    if (word == "-" || word == "--" || is_numeric_word(word)) return word;
    if (auto kept = word.starts_with('-') ? option(word) : setting(word)) return *kept;
    return value(word);
  }

  std::string named(const std::string& word, std::size_t equals) {
    std::string name = word.substr(0, equals);
    awaits_secret_ = equals == std::string::npos && (suggests_secret(name) || name == "-p" || name == "-P");
    if (equals == std::string::npos) return name;
    return name + "=" + (suggests_secret(name) ? kLeftOut : value(word.substr(equals + 1)));
  }

  /// NAME=VALUE, as CmdStan and env take it. Base64 ends in such signs too.
  std::optional<std::string> setting(const std::string& word) {
    static const Pattern assignment(R"(^([a-z][a-z_.-]*|[A-Z][A-Z_]*)\d?=[^=])");
    return assignment.matches(word) ? std::optional(named(word, word.find('='))) : std::nullopt;
  }

  /// After one dash, a name such as -ksp_type looks much like a letter with its value, such as -phunter2.
  /// Programs take a password after -p, -P or (OpenLDAP) -w, so only known names may start so.
  std::optional<std::string> option(const std::string& word) {
    static const Pattern long_name(R"(^--[A-Za-z][\w.-]*$)");
    static const Pattern short_name(R"(^-([A-Za-z][a-z_-]*([_-]\d+)?|D[A-Za-z_.]+)$)");
    static const Pattern known_name(
        R"(^-([pPw]|wdir|pc_[a-z_]+|pass(wd|word|in|out)?|pthread|pipe|pedantic|pie|pg|port)$)");
    static const Pattern letter("^-[A-Za-z]");
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (long_name.matches(name)) return named(word, equals);
    if (!letter.matches(word)) return std::nullopt;
    const bool may_be_password = word[1] == 'p' || word[1] == 'P' || word[1] == 'w';
    const bool is_name = may_be_password ? known_name.matches(name) && (name.size() > 2 || name == word)
                                         : short_name.matches(name);
    if (is_name) return named(word, equals);
    awaits_secret_ = equals == std::string::npos && suggests_secret(word);
    return word.substr(0, 2) + (may_be_password ? kLeftOut : value(word.substr(2)));
  }

  const std::function<bool(const std::string&)>& names_file_;
  std::string previous_;
  bool awaits_secret_ = false;
  bool follows_python_ = false;
};

}  // namespace

std::vector<std::string> harmless_words(const std::vector<std::string>& words,
                                        const std::function<bool(const std::string&)>& names_file) {
  WordScreen screen(names_file);
  std::vector<std::string> kept;
  kept.reserve(words.size());
  for (const std::string& word : words)
    kept.push_back(kept.empty() ? screen.program(word) : screen.next(word));
  return kept;
}

std::string screened_code(std::string_view code) {
  if (keeps_command_lines) return std::string(code);
  std::string kept;
  for (std::size_t start = 0; (start = code.find_first_of("#'\"")) != std::string_view::npos;) {
    const bool is_comment = code[start] == '#';
    const bool is_triple = !is_comment && code.substr(start, 3) == std::string(3, code[start]);
    const std::string_view opening = code.substr(start, is_triple ? 3 : 1);
    const std::string_view closing = is_comment ? "\n" : opening;
    kept += code.substr(0, start + opening.size());
    code.remove_prefix(start + opening.size());
    std::size_t end = 0;
    while (end < code.size() && !code.substr(end).starts_with(closing))
      end += !is_comment && code[end] == '\\' ? 2 : 1;
    const std::string_view inside = code.substr(0, end);
    if (!inside.empty()) kept += kLeftOut;
    kept.append(static_cast<std::size_t>(std::ranges::count(inside, '\n')), '\n');
    if (end >= code.size()) return kept;
    kept += closing;
    code.remove_prefix(end + closing.size());
  }
  return kept.append(code);
}

void screen_command_line(Process& process, const ReadingDoor& door, const std::string& folder) {
  if (keeps_command_lines || std::exchange(process.is_screened, true)) return;
  process.arguments = harmless_words(process.arguments, [&](const std::string& word) {
    if (word.find('\0') != std::string::npos) return false;
    return word.starts_with('/') ? door.exists(word) : !folder.empty() && door.exists(folder + "/" + word);
  });
}

void screen_command_lines(Recording& recording) {
  const ReadingDoor door = ReadingDoor::of_users(recording.users);
  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored);
  for (Process& process : recording.processes) screen_command_line(process, door, folder);
}

}  // namespace stackshot
