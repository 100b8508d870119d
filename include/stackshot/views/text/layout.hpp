#pragma once

// What the text views share: measuring, cutting and colouring text, and the wording of numbers.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/views/spill.hpp"

namespace stackshot {

inline constexpr std::size_t kLeastWidth = 40;
inline constexpr std::size_t kPipedWidth = 120;
inline constexpr std::size_t kUnlimitedWidth = std::size_t{1} << 30;

struct TextStyle {
  std::size_t width = kPipedWidth;
  bool colour = false;
  bool unfolded = false;           // --all
  std::optional<std::size_t> top;  // --top
  Spill spill;
};

enum class Ink : std::uint8_t { plain, strong, faint, place, warning };

/// The terminal columns that printable text takes.
std::size_t columns(std::string_view text);

/// Printable text of at most `width` columns, with "..." where its end was cut off.
std::string clip(std::string_view text, std::size_t width);
/// The same for a name or path, whose end says the most: outer scopes and folders go first.
std::string clip_start(std::string_view text, std::size_t width);
/// Printable text, filled with spaces to at least `width` columns.
std::string pad(std::string_view text, std::size_t width);

/// Lines of text that are printable, and never wider than the style allows.
class TextLines {
 public:
  struct Span {
    std::string text;
    Ink ink = Ink::plain;
  };

  /// Only a view's outermost lines may spill.
  explicit TextLines(TextStyle style, Spill spill = {})
      : style_(std::move(style)), spill_(std::move(spill)) {}

  void line(const std::vector<Span>& spans = {});
  void line(std::string text, Ink ink) { line({{std::move(text), ink}}); }
  /// Breaks the text at spaces where it is too wide, and indents the later lines.
  void paragraph(std::string_view text, Ink ink = Ink::plain, std::size_t margin = 0);
  /// Fills each line, and breaks even a word.
  void wrapped(std::string_view text);
  /// A line that is never cut, such as a command to copy.
  void whole_line(std::string_view text);
  void append(const TextLines& other);

  const TextStyle& style() const { return style_; }
  std::size_t height() const { return height_; }
  const std::string& text() const { return text_; }

 private:
  TextStyle style_;
  Spill spill_;
  std::string text_;
  std::size_t height_ = 0;
};

/// A share and its interval, to stand under kShareHeading.
std::string share_columns(const Share& share);
inline constexpr std::string_view kShareHeading = " share  likely ";

/// "0-3,7"
std::string ranges_text(std::vector<int> numbers);
/// The text as one word of a shell command.
std::string shell_word(std::string_view text);

}  // namespace stackshot
