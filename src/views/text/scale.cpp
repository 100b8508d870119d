#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "line_columns.hpp"
#include "parts.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kTellingRows = 15;
constexpr std::size_t kSilentRows = 5;

/// With no "-0.0".
double tenths(double exponent) { return std::round(exponent * 10) / 10 + 0.0; }

/// Rounded outwards, so that it still holds what it held.
std::string exponents_text(const Power& power) {
  const double low = std::floor(power.low.value_or(0) * 10) / 10 + 0.0;
  const double high = std::ceil(power.high.value_or(0) * 10) / 10 + 0.0;
  if (power.low && power.high) return fmt::format("{:.1f} to {:.1f}", low, high);
  if (power.low) return fmt::format("at least {:.1f}", low);
  return power.high ? fmt::format("at most {:.1f}", high) : "any power";
}

/// For a count of threads or ranks, where n^-1 is all that can be hoped for.
std::string speed_up_text(const Power& power) {
  if (power.fit != Power::Fit::power) return "";
  if (*power.low > 0) return "slows down";
  if (*power.high >= 0) return *power.low > -0.5 ? "does not speed up" : "";
  return *power.low > -1 ? "speeds up only in part" : "speeds up fully";
}

std::string trend_text(const Scale& scale, const Growth& growth) {
  const Power& trend = growth.trend;
  const std::string_view where = scale.at && *scale.at < scale.sizes.back() ? "nearest" : "largest";
  return trend.fit == Power::Fit::power
             ? fmt::format("between the two {} sizes it goes as {}", where, power_text(trend))
             : fmt::format("between the two {} sizes its exponent is {}", where, exponents_text(trend));
}

std::string growth_sentence(const Scale& scale, const Growth& growth, const std::string& name) {
  const Power& power = growth.power;
  if (power.fit == Power::Fit::no_power)
    return fmt::format("A power does not fit {}: {}", name, trend_text(scale, growth));
  if (power.fit == Power::Fit::cannot_tell)
    return fmt::format("The samples cannot tell how {} grows: its exponent is {}", name,
                       exponents_text(power));
  const std::string speed_up = scale.counts_workers ? speed_up_text(power) : "";
  if (!speed_up.empty()) return fmt::format("{} {}: it goes as {}", name, speed_up, power_text(power));
  return fmt::format("{} {} as {}", name, *power.low > 0 ? "grows" : "goes", power_text(power));
}

std::string range_text(const Prediction& prediction) {
  return fmt::format("{} to {}", seconds_text(prediction.low), seconds_text(prediction.high));
}

/// The samples say something of it that a reader could act on.
bool is_telling(const Growth& growth) {
  return growth.power.fit != Power::Fit::cannot_tell || growth.power.low > 1;
}

class ScaleView {
 public:
  ScaleView(const Scale& scale, const TextStyle& style) : scale_(scale), out_(style, style.spill) {}

  std::string text() && {
    out_.paragraph(scale_sentence(scale_), Ink::strong);
    out_.paragraph(whole_run_sentence(scale_));
    for (const std::string& warning : scale_warnings(scale_)) out_.paragraph(warning, Ink::warning);
    const std::vector<const Growth*> rows = growth_rows(scale_, out_.style().unfolded);
    const auto silent = std::ranges::find_if(rows, [](const Growth* row) { return !is_telling(*row); });
    print_rows("", {rows.begin(), silent}, kTellingRows);
    print_rows("The samples cannot tell. More of them (record -n), or sizes further apart, would.",
               {silent, rows.end()}, kSilentRows);
    return out_.text();
  }

 private:
  /// A narrow screen keeps the smallest size and the largest ones.
  bool shows_size(std::size_t index) const {
    const std::size_t most = out_.style().width / 30;
    return index + most > scale_.sizes.size() || index == 0;
  }

  template <typename Cell>
  std::string by_size(Cell cell) const {
    std::string text;
    for (std::size_t index = 0; index < scale_.sizes.size(); ++index) {
      if (shows_size(index)) text += fmt::format("{:>{}}", cell(index), size_width(scale_.sizes[index]));
    }
    return text;
  }

  static std::size_t size_width(double size) {
    return std::max<std::size_t>(fmt::formatted_size("  n={}", size), 9);
  }

  void print_rows(const std::string& title, std::vector<const Growth*> rows, std::size_t most) {
    const std::size_t all = rows.size();
    const std::optional<std::size_t> top = out_.style().top;
    rows.resize(std::min(all, top ? *top - shown_ : out_.style().unfolded ? all : most));
    if (rows.empty()) return;
    shown_ += rows.size();
    std::vector<LineName> names;
    std::size_t power_width = 0;
    for (const Growth* row : rows) {
      names.push_back(name_line(scale_.profiles(), scale_.lines[row->line]));
      power_width = std::max(power_width, power_text(row->power).size());
    }
    const bool predicts =
        std::ranges::any_of(rows, [](const Growth* row) { return row->prediction.has_value(); });
    const std::size_t at_width = predicts ? size_width(*scale_.at) + 2 : 0;
    std::string heading =
        by_size([&](std::size_t index) { return fmt::format("n={}", scale_.sizes[index]); });
    if (predicts) heading += fmt::format("{:>{}} share", fmt::format("n={}", *scale_.at), at_width);
    heading += fmt::format("  {:{}}  ", "growth", power_width);
    const LineColumns columns(names,
                              out_.style().width - std::min(heading.size(), out_.style().width * 3 / 4));
    out_.line();
    if (!title.empty()) out_.paragraph(title, Ink::strong);
    out_.line(heading + "site", Ink::faint);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const Growth& row = *rows[index];
      std::string figures =
          by_size([&](std::size_t size) { return seconds_text(row.measurements[size].seconds); });
      if (predicts) {
        figures += fmt::format("{:>{}}{:>6}", row.prediction ? seconds_text(row.prediction->seconds) : "",
                               at_width, row.prediction ? points(row.share) + "%" : "");
      }
      out_.line(columns.after({{figures}, {fmt::format("  {:{}}  ", power_text(row.power), power_width)}},
                              names[index]));
      if (const std::string note = growth_note(scale_, row); !note.empty())
        out_.paragraph(note, Ink::faint, std::min(figures.size() + 4, out_.style().width / 2));
    }
    print_left_out(out_, 2, all - rows.size());
  }

  const Scale& scale_;
  TextLines out_;
  std::size_t shown_ = 0;
};

}  // namespace

std::string seconds_text(double seconds) {
  constexpr double kDay = 86400;
  constexpr double kYear = 365 * kDay;
  if (seconds == 0) return "0 s";
  if (seconds < 3 * kDay) return duration_text(seconds);
  return seconds < 2 * kYear ? fmt::format("{:.0f} days", seconds / kDay)
                             : fmt::format("{:.3g} years", seconds / kYear);
}

std::string power_text(const Power& power) {
  switch (power.fit) {
    case Power::Fit::power:
      return fmt::format("n^{:.1f} ({})", tenths(power.exponent), exponents_text(power));
    case Power::Fit::no_power:
      return "a power does not fit";
    case Power::Fit::cannot_tell:
      break;
  }
  return fmt::format("n^? ({})", exponents_text(power));
}

std::string growth_note(const Scale& scale, const Growth& growth) {
  std::vector<std::string> parts;
  if (growth.power.fit == Power::Fit::no_power) parts.push_back(trend_text(scale, growth));
  if (const std::string speed_up = scale.counts_workers ? speed_up_text(growth.trend) : ""; !speed_up.empty())
    parts.push_back(speed_up);
  if (growth.fold.inside) {
    const LineName name = name_line(scale.profiles(), scale.lines[*growth.fold.inside]);
    parts.push_back("in " + (name.function.empty() ? name.brief : name.function));
  }
  return joined(parts, "; ");
}

std::vector<const Growth*> growth_rows(const Scale& scale, bool unfolded) {
  std::vector<const Growth*> rows;
  for (const Growth& growth : scale.growths) {
    if (unfolded || (growth.fold.has_row && growth.hits > 2)) rows.push_back(&growth);
  }
  const auto silent =
      std::stable_partition(rows.begin(), rows.end(), [](const Growth* row) { return is_telling(*row); });
  std::stable_sort(silent, rows.end(),
                   [](const Growth* first, const Growth* second) { return first->hits > second->hits; });
  return rows;
}

std::string scale_sentence(const Scale& scale) {
  if (!scale.chief)
    return "The samples cannot tell how any line grows. Take more of them (record -n), or sizes further "
           "apart.";
  const Growth& chief = scale.growths[*scale.chief];
  const std::string text =
      growth_sentence(scale, chief, name_line(scale.profiles(), scale.lines[chief.line]).brief);
  if (chief.prediction) {
    return fmt::format("{}, and would take {}% of the run at n = {} ({:.0f} to {:.0f}%): about {} ({}).",
                       text, points(chief.share), *scale.at, std::floor(chief.share_interval.low * 100),
                       std::ceil(chief.share_interval.high * 100), seconds_text(chief.prediction->seconds),
                       range_text(*chief.prediction));
  }
  if (scale.at && chief.trend.at(*scale.at).low > 0) {
    return fmt::format("{}, so it would take at least {} at n = {}.", text,
                       seconds_text(chief.trend.at(*scale.at).low), *scale.at);
  }
  const Run& last = scale.sides.back().runs.each.front();
  const double whole = scale.sides.back().profile.wall ? scale.sides.back().runs.mean_length() : last.counted;
  return fmt::format("{}, and {}takes {}% of the run at n = {}.", text,
                     chief.power.fit == Power::Fit::power ? "" : "it ",
                     points(std::min(chief.measurements.back().seconds / whole, 1.0)), scale.sizes.back());
}

std::string whole_run_sentence(const Scale& scale) {
  std::vector<std::string> lengths;
  for (std::size_t index = 0; index < scale.sizes.size(); ++index) {
    const Runs& runs = scale.sides[index].runs;
    lengths.push_back(fmt::format("{} at n = {}{}", duration_text(runs.mean_length()), scale.sizes[index],
                                  runs.each.size() > 1 ? fmt::format(" ({} runs)", runs.each.size()) : ""));
  }
  std::string text = fmt::format("The run took {}", joined(lengths, ", "));
  text += scale.whole.power.fit == Power::Fit::power
              ? fmt::format(", which is {}.", power_text(scale.whole.power))
              : ".";
  if (const std::optional<Prediction>& whole = scale.whole.prediction) {
    text += fmt::format(" At n = {}, its lines would take about {} ({}).", *scale.at,
                        seconds_text(whole->seconds), range_text(*whole));
  }
  if (scale.sizes.size() == 2) text += " Any power fits two sizes: a third would test it.";
  return text;
}

std::vector<std::string> scale_warnings(const Scale& scale) {
  std::vector<std::string> warnings;
  for (std::size_t index = 0; index < scale.sizes.size(); ++index) {
    const Measured& side = scale.sides[index];
    const auto add = [&](const std::string& text) {
      warnings.push_back(fmt::format("At n = {}: {}", scale.sizes[index], text));
    };
    const Overview overview = overview_of(side.profile);
    if (side.runs.left_out)
      add(fmt::format("a run of {} is left out, being far longer than the others.",
                      duration_text(*side.runs.left_out)));
    if (overview.cut > 0)
      add(fmt::format("{} cut, so their callers have too few seconds.", counted(overview.cut, "stack")));
    std::vector<std::string> texts;
    for (const auto& lines : {run_warnings(side.profile, overview), usage_lines(overview),
                              note_lines(side.profile.recording.notes)}) {
      for (const HeaderLine& line : lines) {
        if (line.kind == HeaderLine::Kind::warning) texts.push_back(line.text);
      }
    }
    if (!texts.empty()) add(joined(texts, " "));
  }
  return warnings;
}

std::string scale_text(const Scale& scale, const TextStyle& style) { return ScaleView(scale, style).text(); }

}  // namespace stackshot
