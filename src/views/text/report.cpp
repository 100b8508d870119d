#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "parts.hpp"
#include "row_titles.hpp"
#include "stackshot/analysis/query/lookup.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/views/text/memory.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

/// Where threads wait says less than what they wait for, so it gets few rows.
constexpr std::size_t kMostWaits = 4;
constexpr std::size_t kMostRows = 8;  // Of one section.
constexpr std::size_t kMostCallers = 3;
/// The first row has room for the calls that are on every stack.
constexpr std::size_t kLinesOfFirstCallers = 3;
constexpr double kClaimOfFirstWaits = 0.15;
constexpr std::string_view kSpeedupHeading = "if gone  ";

/// A row as it is printed, and its claim to a place on the screen.
struct Block {
  TextLines lines;
  double claim = 0;
};

struct Section {
  std::string title;
  std::vector<Block> blocks;
  std::size_t rows = 0;  // Also those that could never fit, and have no block.
};

bool any_has_speedup(const Screen& screen) {
  return std::ranges::any_of(
      std::array{&screen.blocks, &screen.own, &screen.callers, &screen.operators, &screen.libraries,
                 &screen.kinds},
      [](const auto* rows) { return std::ranges::any_of(*rows, &ScreenRow::has_speedup); });
}

class FirstScreen {
 public:
  FirstScreen(const Profile& profile, const TextStyle& style)
      : profile_(profile),
        style_(style),
        screen_(fold_screen_for(profile, style.top.value_or(kMostRows))),
        growth_(memory_growth(profile)),
        has_speedups_(any_has_speedup(screen_)),
        indent_(kShareHeading.size() + 1 + (has_speedups_ ? kSpeedupHeading.size() : 0)),
        room_(style.width - indent_) {}

  void print(TextLines& out, const std::string& arguments) const {
    print_header(out, profile_, screen_.overview, screen_.findings);
    TextLines footer(style_);
    footer.line();
    if (!arguments.empty())
      footer.whole_line(fmt::format("Read one: stackshot samples {}{}", site_option(), arguments));

    std::vector<Section> sections = all_sections();
    const std::size_t left_out = fit(sections, out.height() + footer.height());
    bool is_first = true;
    for (const Section& section : sections) {
      if (section.blocks.empty()) continue;
      if (is_first) out.line();
      out.line(section.title, Ink::strong);
      if (std::exchange(is_first, false) && &section != &sections.back()) {
        out.line(fmt::format("{} {}where", share_heading(profile_), has_speedups_ ? kSpeedupHeading : ""),
                 Ink::faint);
      }
      for (const Block& block : section.blocks) out.append(block.lines);
    }
    if (is_first) {
      out.line();
      out.paragraph("No site stands out. --all lists every one.");
    }
    print_left_out(out, indent_, left_out);
    if (footer.height() > 1) out.append(footer);
  }

 private:
  template <typename Row>
  std::span<const Row> first_of(const std::vector<Row>& rows, std::size_t most) const {
    return std::span(rows).first(std::min(rows.size(), style_.top.value_or(most)));
  }

  template <typename Row, typename Make>
  Section section_of(const std::string& title, const std::vector<Row>& rows, std::size_t most,
                     Make make) const {
    Section section{title, {}, rows.size()};
    for (const Row& row : first_of(rows, most)) section.blocks.push_back(make(row));
    return section;
  }

  std::vector<Section> all_sections() const {
    std::vector<RowTitle> shown;
    for (const std::vector<ScreenRow>* rows : {&screen_.own, &screen_.libraries, &screen_.callers}) {
      for (const ScreenRow& row : first_of(*rows, kMostRows)) shown.push_back(title_of(profile_, row));
    }
    for (const WaitRow& row : first_of(screen_.waits, kMostWaits)) shown.push_back(title_of(profile_, row));
    const RowTitles site_columns(shown, indent_, style_.width);
    const auto rows = [&](const std::string& title, const std::vector<ScreenRow>& some, double worth) {
      return section_of(title, some, &some == &screen_.callers ? kMostCallers : kMostRows,
                        [&](const ScreenRow& row) {
                          return Block{lines_of(row, site_columns), row.share.value * worth};
                        });
    };
    const auto wait_block = [&](const WaitRow& row) {
      const double part = row.threads / (profile_.wall->working + profile_.wall->waiting);
      return Block{lines_of(row, site_columns),
                   &row - screen_.waits.data() < 2 ? kClaimOfFirstWaits : part / 2};
    };
    // A line that the user can edit is worth more than a library's function of the same share.
    const SectionTitles titles = section_titles(profile_, screen_);
    std::vector sections = {rows(titles.blocks, screen_.blocks, 4),
                            rows(titles.own, screen_.own, 1),
                            rows(titles.operators, screen_.operators, 1),
                            rows(titles.libraries, screen_.libraries, screen_.libraries_first ? 1 : 0.5),
                            rows(titles.callers, screen_.callers, 0.25),
                            rows(titles.kinds, screen_.kinds, 1),
                            section_of(titles.waits, screen_.waits, kMostWaits, wait_block)};
    if (screen_.libraries_first && screen_.operators.empty()) std::swap(sections[1], sections[3]);
    return sections;
  }

  /// Drops the weakest rows until the rest fit, and gives their number.
  std::size_t fit(std::vector<Section>& sections, std::size_t other_lines) const {
    std::size_t left_out = 0;
    for (const Section& section : sections) left_out += section.rows - section.blocks.size();
    for (;; ++left_out) {
      std::size_t height = other_lines + 2 + (left_out > 0 ? 1 : 0);
      std::size_t rows = 0;
      Section* weakest = nullptr;
      for (Section& section : sections) {
        if (section.blocks.empty()) continue;
        ++height;
        rows += section.blocks.size();
        for (const Block& block : section.blocks) height += block.lines.height();
        if (weakest == nullptr || section.blocks.back().claim <= weakest->blocks.back().claim)
          weakest = &section;
      }
      if (style_.top ? rows <= *style_.top : height <= kScreenHeight || rows <= 1) return left_out;
      weakest->blocks.pop_back();
    }
  }

  std::string site_option() const {
    const std::vector<ScreenRow>& rows = screen_.libraries_first ? screen_.libraries : screen_.own;
    const auto cost = std::ranges::find_if(screen_.findings, [](const Finding& finding) {
      return finding.kind == FindingKind::cost && finding.site;
    });
    const std::optional<Id> id = cost != screen_.findings.end() ? cost->site
                                 : rows.empty()                 ? std::nullopt
                                                                : rows[0].site;
    if (!id) return "";
    const Site& site = profile_.sites[*id];
    const bool is_line = site.file && site.line != 0 &&
                         (site.mine || !is_runtime_module(profile_.recording.modules[site.module]));
    return fmt::format("--site {} ",
                       shell_word(is_line ? profile_.place_of(site) : site_argument(profile_, *id)));
  }

  bool is_first_row(const ScreenRow& row) const {
    return &row == (screen_.libraries_first ? screen_.libraries : screen_.own).data();
  }

  /// A narrow screen has no room for notes beside the numbers.
  std::size_t note_indent() const { return room_ < kLeastWidth ? 4 : indent_ + 2; }

  void add_notes(TextLines& out, const std::vector<std::string>& notes) const {
    for (const std::string& note : notes) out.line(std::string(note_indent(), ' ') + note, Ink::plain);
  }

  TextLines lines_of(const ScreenRow& row, const RowTitles& titles) const {
    const std::string speedup = row.has_speedup ? speedup_text(row.share.value) : "";
    const std::string numbers =
        share_columns(row.share) + (has_speedups_ ? fmt::format(" {:>7}  ", speedup) : " ");
    TextLines out(style_);
    if (row.site_count > 0) {
      out.line({{numbers}, {thin_cost_text(row, room_)}});
    } else {
      titles.print(out, numbers, title_of(profile_, row));
    }
    std::vector<std::string> notes =
        row_notes(profile_, row, style_.width - note_indent(), is_first_row(row) ? kLinesOfFirstCallers : 1);
    if (const auto memory = row.is_line ? memory_note(growth_, *row.site) : std::nullopt)
      notes.push_back(*memory);
    add_notes(out, notes);
    return out;
  }

  TextLines lines_of(const WaitRow& row, const RowTitles& titles) const {
    TextLines out(style_);
    titles.print(out, pad(fmt::format("{:6.1f} threads", row.threads), indent_), title_of(profile_, row));
    add_notes(out, wait_notes(profile_, row));
    return out;
  }

  const Profile& profile_;
  TextStyle style_;
  Screen screen_;
  MemoryGrowth growth_;
  bool has_speedups_;
  std::size_t indent_;
  std::size_t room_;
};

}  // namespace

SectionTitles section_titles(const Profile& profile, const Screen& screen) {
  return {"Your code",
          reverse_pass_title(points(screen.reverse_pass.share.value)),
          std::ranges::any_of(profile.sites, &Site::mine) ? "Libraries" : "Functions",
          "Across many sites",
          std::string(kStanBlocksTitle),
          "Waiting for other threads, on average",
          "Calls that lead to those rows"};
}

std::string report_text(const Profile& profile, const TextStyle& style, const std::string& arguments) {
  const Profile shown = as_shown(profile);
  TextLines out(style, style.spill);
  const Selection& selection = shown.selection;
  const bool has_rows = !shown.matched.empty() || !wait_rows(shown).empty();
  if (has_rows && !selection.owner && !style.unfolded && selection.by == RankBy::site) {
    FirstScreen(shown, style).print(out, arguments);
    return out.text();
  }
  const Overview overview = overview_of(shown);
  print_header(out, shown, overview, findings_of(shown, overview));
  if (shown.matched.empty()) {
    print_idle(out, shown, idle_rows(shown));
  } else if (selection.owner) {
    print_owners(out, shown);
  } else {
    print_plain_list(out, shown, profile);
  }
  return out.text();
}

}  // namespace stackshot
