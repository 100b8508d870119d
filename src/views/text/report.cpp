#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "parts.hpp"
#include "stackshot/analysis/query/lookup.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostParts = 3;
constexpr std::string_view kSpeedupHeading = "if gone  ";
constexpr std::string_view kArrow = " > ";

/// Names from the outside in. Where they do not fit, those in the middle go first.
std::string chain_text(std::vector<std::string> names, std::size_t room, bool has_gap = false) {
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (has_gap) names.insert(names.begin() + 1, "...");
  if (std::string all = joined(names, kArrow); columns(all) <= room) return all;
  if (names.size() == 1) return clip_start(names[0], room);
  const std::string gap = names.size() > 2 ? " > ... > " : std::string(kArrow);
  room -= std::min(room, gap.size());
  std::string tail = clip_start(names.back(), room - std::min(room / 2, columns(names.front())));
  const std::string head = clip_start(names.front(), room - columns(tail));
  for (std::size_t index = names.size() - 2; index > 1; --index) {
    const std::string longer = names[index] + std::string(kArrow) + tail;
    if (columns(head) + columns(longer) > room) break;
    tail = longer;
  }
  return head + gap + tail;
}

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

std::string speedup_text(double share) {
  if (share >= 1) return "-";
  if (share > 0.95) return ">20x";
  return fmt::format("{:.{}f}x", 1 / (1 - share), share < 0.09 ? 2 : 1);
}

/// As many of the calls as fit, each with its share in points.
std::string calls_text(const std::vector<LibraryCall>& calls, std::size_t room) {
  std::string text;
  for (std::size_t index = 0; index < std::min(calls.size(), kMostParts); ++index) {
    const auto part_text = [&](const Part& part) {
      return fmt::format("{} {}", clip_start(part.name, room * 2 / 3), points(part.share.value));
    };
    std::string more = (text.empty() ? "" : ", ") + part_text(calls[index].first);
    if (!text.empty() && columns(text + more) > room) break;
    text += more;
    if (!calls[index].inner) continue;
    more = fmt::format(" ({})", part_text(*calls[index].inner));
    if (columns(text + more) <= room) text += more;
  }
  return text;
}

std::string blocked_text(const std::vector<Part>& parts) {
  std::vector<std::string> texts;
  for (const Part& part : parts) {
    if (texts.size() == kMostParts || part.share.value < 0.005) break;
    texts.push_back(fmt::format("{} ({})", points(part.share.value), part.name));
  }
  return texts.empty() ? "" : "blocked " + joined(texts, ", ");
}

/// A row as it is printed, and its claim to a place on the screen.
struct Block {
  TextLines lines;
  double claim = 0;
};

struct Section {
  std::string title;
  std::vector<Block> blocks;
};

class FirstScreen {
 public:
  FirstScreen(const Profile& profile, const Overview& overview, const TextStyle& style)
      : profile_(profile),
        style_(style),
        screen_(fold_screen(profile)),
        has_speedups_(overview.is_serial),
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
      if (std::exchange(is_first, false)) {
        out.line(fmt::format("{} {}site", kShareHeading, has_speedups_ ? kSpeedupHeading : ""), Ink::faint);
      }
      for (const Block& block : section.blocks) out.append(block.lines);
    }
    if (is_first) out.paragraph("No site stands out. --all lists every one.");
    print_left_out(out, indent_, left_out);
    if (footer.height() > 1) out.append(footer);
  }

 private:
  std::vector<Section> all_sections() const {
    std::vector<Id> own_sites;
    own_sites.reserve(screen_.own.size());
    for (const ScreenRow& row : screen_.own) own_sites.push_back(row.sites.back());
    const SiteColumns site_columns(profile_, own_sites, room_);

    const SectionTitles titles = section_titles(profile_, screen_);
    std::vector<Section> sections = {{titles.own}, {titles.operators}, {titles.libraries}, {titles.kinds}};
    for (const ScreenRow& row : screen_.own)
      sections[0].blocks.push_back({own_row(row, site_columns), row.share.value});
    for (const ScreenRow& row : screen_.operators)
      sections[1].blocks.push_back({labelled_row(row), row.share.value});
    // A line that the user can edit is worth more than a library's function of the same share.
    for (const ScreenRow& row : screen_.libraries)
      sections[2].blocks.push_back({library_row(row), row.share.value / 2});
    for (const ScreenRow& row : screen_.kinds)
      sections[3].blocks.push_back({labelled_row(row), row.share.value});
    return sections;
  }

  /// Drops the weakest rows until the rest fit, and gives their number.
  std::size_t fit(std::vector<Section>& sections, std::size_t other_lines) const {
    for (std::size_t left_out = 0;; ++left_out) {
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
    if (!screen_.own.empty()) {
      return fmt::format("--site {} ",
                         shell_word(profile_.place_of(profile_.sites[screen_.own[0].sites.back()])));
    }
    if (screen_.libraries.empty()) return "";
    return fmt::format("--site {} ", shell_word(site_argument(profile_, screen_.libraries[0].sites.back())));
  }

  TextLines::Span numbers(const Share& share) const {
    return {share_columns(share) +
            (has_speedups_ ? fmt::format(" {:>7}  ", speedup_text(share.value)) : " ")};
  }

  void detail(TextLines& out, const std::string& text) const {
    if (!text.empty()) out.line(std::string(indent_ + 2, ' ') + text, Ink::plain);
  }

  void spread_detail(TextLines& out, const ScreenRow& row) const {
    if (row.spread) detail(out, spread_text(*row.spread));
  }

  TextLines own_row(const ScreenRow& row, const SiteColumns& site_columns) const {
    TextLines out(style_);
    out.line(site_columns.after({numbers(row.share)}, row.sites.back()));
    std::vector<std::string> callers;
    for (std::size_t index = 0; index + 1 < row.sites.size(); ++index) {
      const Site& site = profile_.sites[row.sites[index]];
      callers.push_back(
          fmt::format("{} {}", profile_.place_of(site), clip_start(profile_.name_of(site), room_ / 4)));
    }
    constexpr std::size_t kLabelColumns = 12;
    if (!callers.empty()) detail(out, "from: " + chain_text(callers, room_ - kLabelColumns));
    const std::string blocked = blocked_text(row.blocked);
    const std::string calls = calls_text(row.calls, room_ - kLabelColumns);
    if (!calls.empty() && !blocked.empty() && columns(calls + blocked) + 2 + kLabelColumns <= room_) {
      detail(out, fmt::format("spent in: {}; {}", calls, blocked));
    } else {
      if (!calls.empty()) detail(out, "spent in: " + calls);
      detail(out, blocked);
    }
    spread_detail(out, row);
    return out;
  }

  TextLines library_row(const ScreenRow& row) const {
    const Site& last = profile_.sites[row.sites.back()];
    const Module& module = profile_.recording.modules[last.module];
    std::string end;
    if (!module.is_program && !profile_.recording.functions[*last.function].name.empty()) {
      end = fmt::format(" ({})", module.name());
    }
    std::vector<std::string> names;
    for (const Id site : row.sites) names.emplace_back(profile_.name_of(profile_.sites[site]));
    TextLines out(style_);
    // Where space is short, the functions say more than their module.
    const std::string roomy = chain_text(names, room_, row.has_gap);
    const std::string tight = chain_text(names, room_ - std::min(room_, columns(end)), row.has_gap);
    const bool cuts_a_name = tight.ends_with("...") || tight.find("... >") < tight.find(" > ");
    if (cuts_a_name || columns(end) > room_ / 2) end.clear();
    out.line({numbers(row.share), {end.empty() ? roomy : tight}, {end, Ink::faint}});
    detail(out, blocked_text(row.blocked));
    spread_detail(out, row);
    return out;
  }

  TextLines labelled_row(const ScreenRow& row) const {
    std::string text = row.label;
    if (row.site_count > 0) {
      text += fmt::format(", over {} sites: ", row.site_count);
      text += calls_text(row.calls, room_ - std::min(room_, text.size()));
    }
    TextLines out(style_);
    out.line({numbers(row.share), {text}});
    spread_detail(out, row);
    return out;
  }

  const Profile& profile_;
  TextStyle style_;
  Screen screen_;
  bool has_speedups_;
  std::size_t indent_;
  std::size_t room_;
};

void print_plain_list(TextLines& out, const Profile& profile) {
  const TextStyle& style = out.style();
  TextLines footer(style);
  print_idle(footer, profile, idle_rows(profile));
  std::vector<Row> rows = rank_sites(profile);
  const std::size_t all = rows.size();
  const std::size_t lines_per_row = profile.weight_by_rank.size() > 1 ? 2 : 1;
  const std::size_t fitting =
      (kScreenHeight - std::min(kScreenHeight - 2, out.height() + footer.height() + 4)) / lines_per_row;
  rows.resize(std::min(all, style.top.value_or(style.unfolded ? all : fitting)));

  std::vector<Id> sites;
  sites.reserve(rows.size());
  for (const Row& row : rows) sites.push_back(row.site);
  const std::string heading = fmt::format("{}  hits  self  ", kShareHeading);
  const SiteColumns site_columns(profile, sites, style.width - heading.size());
  out.line();
  out.line(heading + std::array{"site", "function", "module", "address"}.at(
                         static_cast<std::size_t>(profile.selection.by)),
           Ink::faint);
  for (const Row& row : rows) {
    out.line(site_columns.after(
        {{fmt::format("{}{:6}{:6}  ", share_columns(row.share), row.share.hits, row.self.hits)}}, row.site));
    if (const auto spread = spread_over_ranks(profile, row.traces)) {
      out.line(std::string(heading.size() + 2, ' ') + spread_text(*spread), Ink::plain);
    }
  }
  print_left_out(out, heading.size(), all - rows.size());
  if (footer.height() > 0) out.line();
  out.append(footer);
}

}  // namespace

SectionTitles section_titles(const Profile& profile, const Screen& screen) {
  return {"Your code", reverse_pass_title(points(screen.reverse_pass.value)),
          std::ranges::any_of(profile.sites, &Site::mine) ? "Libraries" : "Functions", "Across many sites"};
}

std::string report_text(const Profile& profile, const TextStyle& style, const std::string& arguments) {
  const Overview overview = overview_of(profile);
  TextLines out(style, style.spill);
  print_header(out, profile, overview);
  if (profile.matched.empty()) {
    print_idle(out, profile, idle_rows(profile));
  } else if (style.unfolded || profile.selection.by != RankBy::site) {
    print_plain_list(out, profile);
  } else {
    FirstScreen(profile, overview, style).print(out, arguments);
  }
  return out.text();
}

}  // namespace stackshot
