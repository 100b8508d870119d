#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "parts.hpp"
#include "stackshot/analysis/query/lookup.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

/// Where threads wait says less than what they wait for, so it gets few rows.
constexpr std::size_t kMostWaits = 4;
constexpr double kClaimOfFirstWaits = 0.15;
constexpr std::string_view kSpeedupHeading = "if gone  ";

std::string trunk_text(const Profile& profile, const Screen& screen, std::size_t width) {
  const std::string start = screen.trunk_is_on_all ? "On every stack: " : "On nearly every stack: ";
  std::vector<std::string> names;
  for (const Id site : screen.trunk) names.emplace_back(profile.name_of(profile.sites[site]));
  const auto own = std::find_if(screen.trunk.rbegin(), screen.trunk.rend(),
                                [&](Id site) { return profile.sites[site].mine; });
  std::string place;
  if (own != screen.trunk.rend()) {
    names.resize(static_cast<std::size_t>(screen.trunk.rend() - own));
    place = fmt::format(" ({})", profile.place_of(profile.sites[*own]));
  }
  return start + chain_text(names, width - std::min(width, start.size() + columns(place))) + place;
}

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
      std::array{&screen.blocks, &screen.own, &screen.operators, &screen.libraries, &screen.kinds},
      [](const auto* rows) { return std::ranges::any_of(*rows, &ScreenRow::has_speedup); });
}

class FirstScreen {
 public:
  FirstScreen(const Profile& profile, const TextStyle& style)
      : profile_(profile),
        style_(style),
        screen_(fold_screen(profile)),
        has_speedups_(any_has_speedup(screen_)),
        indent_(kShareHeading.size() + 1 + (has_speedups_ ? kSpeedupHeading.size() : 0)),
        room_(style.width - indent_) {}

  void print(TextLines& out, const std::string& arguments) const {
    if (!screen_.trunk.empty()) out.line(trunk_text(profile_, screen_, style_.width), Ink::plain);
    TextLines footer(style_);
    footer.line();
    print_idle(footer, profile_, screen_.idle);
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
        out.line(fmt::format("{} {}site", share_heading(profile_), has_speedups_ ? kSpeedupHeading : ""),
                 Ink::faint);
      }
      for (const Block& block : section.blocks) out.append(block.lines);
    }
    if (is_first) out.paragraph("No site stands out. --all lists every one.");
    print_left_out(out, indent_, left_out);
    if (footer.height() > 1) out.append(footer);
  }

 private:
  template <typename Row, typename Make>
  Section section_of(const std::string& title, const std::vector<Row>& rows, std::size_t most,
                     Make make) const {
    Section section{title, {}, rows.size()};
    for (std::size_t index = 0; index < std::min(rows.size(), style_.top.value_or(most)); ++index)
      section.blocks.push_back(make(rows[index]));
    return section;
  }

  std::vector<Section> all_sections() const {
    std::vector<Id> sites;
    for (std::size_t index = 0; index < std::min(screen_.own.size(), style_.top.value_or(kScreenHeight));
         ++index)
      sites.push_back(screen_.own[index].sites.back());
    for (std::size_t index = 0; index < std::min(screen_.waits.size(), kMostWaits); ++index) {
      if (screen_.waits[index].site) sites.push_back(*screen_.waits[index].site);
    }
    const SiteColumns site_columns(profile_, sites, room_);
    const auto rows = [&](const std::string& title, const std::vector<ScreenRow>& some, double worth) {
      return section_of(title, some, kScreenHeight, [&](const ScreenRow& row) {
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
    return {rows(titles.blocks, screen_.blocks, 4),
            rows(titles.own, screen_.own, 1),
            rows(titles.operators, screen_.operators, 1),
            rows(titles.libraries, screen_.libraries, 0.5),
            rows(titles.kinds, screen_.kinds, 1),
            section_of(titles.waits, screen_.waits, kMostWaits, wait_block)};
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
    const std::vector<ScreenRow>& rows = screen_.own.empty() ? screen_.libraries : screen_.own;
    if (rows.empty()) return "";
    const Id id = rows[0].sites.back();
    const Site& site = profile_.sites[id];
    return fmt::format("--site {} ", shell_word(site.mine && site.file ? profile_.place_of(site)
                                                                       : site_argument(profile_, id)));
  }

  void add_notes(TextLines& out, const std::vector<std::string>& notes) const {
    for (const std::string& note : notes) out.line(std::string(indent_ + 2, ' ') + note, Ink::plain);
  }

  TextLines lines_of(const ScreenRow& row, const SiteColumns& site_columns) const {
    const std::string speedup = row.has_speedup ? speedup_text(row.share.value) : "";
    const TextLines::Span numbers{share_columns(row.share) +
                                  (has_speedups_ ? fmt::format(" {:>7}  ", speedup) : " ")};
    TextLines out(style_);
    if (row.sites.empty()) {
      out.line({numbers, {row.site_count > 0 ? thin_cost_text(row, room_) : row.label}});
    } else {
      out.line(profile_.sites[row.sites.back()].mine ? site_columns.after({numbers}, row.sites.back())
                                                     : library_chain(numbers, row));
    }
    add_notes(out, row_notes(profile_, row, room_ - 2));
    return out;
  }

  TextLines lines_of(const WaitRow& row, const SiteColumns& site_columns) const {
    const TextLines::Span number{pad(fmt::format("{:6.1f} threads", row.threads), indent_)};
    TextLines out(style_);
    out.line(row.site ? site_columns.after({number}, *row.site) : std::vector{number, {row.label}});
    add_notes(out, wait_notes(profile_, row));
    return out;
  }

  std::vector<TextLines::Span> library_chain(const TextLines::Span& numbers, const ScreenRow& row) const {
    const Site& last = profile_.sites[row.sites.back()];
    std::string end;
    if ((is_script(last.language) || !profile_.recording.modules[last.module].is_program) &&
        !profile_.recording.functions[*last.function].name.empty()) {
      end = fmt::format(" ({})", profile_.module_of(last));
    }
    std::vector<std::string> names;
    for (const Id site : row.sites) names.emplace_back(profile_.name_of(profile_.sites[site]));
    // Where space is short, the functions say more than their module.
    const std::string roomy = chain_text(names, room_, row.has_gap);
    const std::string tight = chain_text(names, room_ - std::min(room_, columns(end)), row.has_gap);
    const bool cuts_a_name = tight.ends_with("...") || tight.find("... >") < tight.find(" > ");
    if (cuts_a_name || columns(end) > room_ / 2) end.clear();
    return {numbers, {end.empty() ? roomy : tight}, {end, Ink::faint}};
  }

  const Profile& profile_;
  TextStyle style_;
  Screen screen_;
  bool has_speedups_;
  std::size_t indent_;
  std::size_t room_;
};

}  // namespace

SectionTitles section_titles(const Profile& profile, const Screen& screen) {
  return {"Your code",
          reverse_pass_title(points(screen.reverse_pass.value)),
          std::ranges::any_of(profile.sites, &Site::mine) ? "Libraries" : "Functions",
          "Across many sites",
          std::string(kStanBlocksTitle),
          "Waiting for other threads, on average"};
}

std::string report_text(const Profile& profile, const TextStyle& style, const std::string& arguments) {
  const Profile shown = as_shown(profile);
  TextLines out(style, style.spill);
  print_header(out, shown, overview_of(shown));
  if (shown.matched.empty()) {
    print_idle(out, shown, idle_rows(shown));
  } else if (shown.selection.owner) {
    print_owners(out, shown);
  } else if (style.unfolded || shown.selection.by != RankBy::site) {
    print_plain_list(out, shown, profile);
  } else {
    FirstScreen(shown, style).print(out, arguments);
  }
  return out.text();
}

}  // namespace stackshot
