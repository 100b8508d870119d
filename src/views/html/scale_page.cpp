#include "stackshot/views/html/scale_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/assets.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot {
namespace {

/// scale.css has a colour for each.
constexpr std::size_t kPlottedRows = 6;
constexpr std::size_t kListedRows = 40;

std::string shown_text(std::string_view text) { return xml_text(clip(text, 400)); }

/// Maps numbers to pixels by their logarithms.
class LogAxis {
 public:
  LogAxis(double least, double most, double from, double to)
      : least_(std::log10(least)), most_(std::log10(most)), from_(from), to_(to) {
    const double margin = std::max((most_ - least_) * 0.05, 0.02);
    least_ -= margin;
    most_ += margin;
  }

  /// What is outside the axis goes to its end.
  double operator()(double value) const { return from_ + (to_ - from_) * std::clamp(part(value), 0.0, 1.0); }
  /// For a line that the picture's frame will cut.
  double beyond(double value) const { return from_ + (to_ - from_) * std::clamp(part(value), -50.0, 50.0); }

  /// Powers of ten, with twos and fives where there is room.
  std::vector<double> ticks() const {
    const double decades = most_ - least_;
    const int stride = static_cast<int>(decades / 10) + 1;
    std::vector<double> ticks;
    for (int power = static_cast<int>(std::floor(least_)); power <= most_; power += stride) {
      for (const double digit : {1.0, 2.0, 5.0}) {
        const double tick = digit * std::pow(10.0, power);
        if ((digit == 1 || decades < 3) && part(tick) >= 0 && part(tick) <= 1) ticks.push_back(tick);
      }
    }
    return ticks;
  }

 private:
  double part(double value) const {
    return (std::log10(std::max(value, 1e-300)) - least_) / (most_ - least_);
  }

  double least_, most_, from_, to_;
};

class Plot {
 public:
  Plot(const Scale& scale, std::vector<const Growth*> rows)
      : scale_(scale),
        rows_(std::move(rows)),
        x_(std::min(scale.sizes.front(), scale.at.value_or(INFINITY)),
           std::max(scale.sizes.back(), scale.at.value_or(0)), kLeft, kRight),
        y_(seconds_axis()) {}

  std::string svg() && {
    add(R"(<svg viewBox="0 0 1000 {}" role="img" aria-label="Seconds against size, on log axes">)",
        kBottom + 50);
    add(R"(<clipPath id="frame"><rect x="{}" y="{}" width="{}" height="{}"/></clipPath>)", kLeft, kTop,
        kRight - kLeft, kBottom - kTop);
    add_axes();
    add_series(scale_.whole, "whole", "the whole run");
    for (std::size_t index = rows_.size(); index-- > 0;) {
      add_series(*rows_[index], fmt::format("tone{}", index),
                 name_line(scale_.profiles(), scale_.lines[rows_[index]->line]).brief);
    }
    add_labels();
    return text_ + "</svg>";
  }

 private:
  static constexpr double kLeft = 70;
  static constexpr double kRight = 770;
  static constexpr double kTop = 14;
  static constexpr double kBottom = 430;

  struct Label {
    double y = 0;
    std::string tone;
    std::string text;
  };

  template <typename... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...) + '\n';
  }

  LogAxis seconds_axis() const {
    std::vector<double> seconds;
    std::vector<const Growth*> all = rows_;
    all.push_back(&scale_.whole);
    for (const Growth* growth : all) {
      for (const Measurement& one : growth->measurements) seconds.push_back(one.seconds);
      if (growth->prediction) seconds.push_back(growth->prediction->seconds);
    }
    std::erase_if(seconds, [](double value) { return !(value > 0) || std::isinf(value); });
    return {std::ranges::min(seconds) / 1.5, std::ranges::max(seconds) * 1.2, kBottom, kTop};
  }

  void add_axes() {
    for (const double tick : y_.ticks()) {
      add(R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{:g} s</text>)",
          kLeft, y_(tick), kRight, kLeft - 8, y_(tick) + 4, tick);
    }
    std::vector<double> sizes = scale_.sizes;
    if (scale_.at) sizes.insert(std::ranges::lower_bound(sizes, *scale_.at), *scale_.at);
    for (double free_from = 0; const double size : sizes) {
      add(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x_(size), kTop, kBottom);
      const double half_width = 4.0 * double(fmt::formatted_size("{} ", size));
      if (x_(size) - half_width < free_from) continue;
      add(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x_(size), kBottom + 18, size);
      free_from = x_(size) + half_width;
    }
    add(R"(<text x="{}" y="{}" text-anchor="middle">size n</text>)", (kLeft + kRight) / 2, kBottom + 40);
  }

  std::string point(double size, double seconds) const {
    return fmt::format("{:.1f},{:.1f} ", x_(size), y_.beyond(seconds));
  }

  /// The fitted power with its interval, or where none fits, the measurements joined.
  void add_curve(const Growth& growth) {
    const double first = scale_.sizes.front();
    const double last = scale_.sizes.back();
    std::string line;
    if (growth.power.fit == Power::Fit::power) {
      line = point(first, growth.power.at(first).seconds) + point(last, growth.power.at(last).seconds);
    } else {
      for (const Measurement& one : growth.measurements) {
        if (one.seconds > 0) line += point(one.size, one.seconds);
      }
    }
    add(R"(<polyline class="{}" points="{}"/>)", growth.power.fit == Power::Fit::power ? "fit" : "joined",
        line);
    if (!growth.prediction) return;
    const double from = std::clamp(*scale_.at, first, last);
    const Prediction start =
        &growth == &scale_.whole || growth.trend.fit != Power::Fit::power
            ? interval_of(from == first ? growth.measurements.front() : growth.measurements.back())
            : growth.trend.at(from);
    const Prediction& end = *growth.prediction;
    if (from != *scale_.at) {
      if (&growth != &scale_.whole) {
        add(R"(<polygon points="{}{}{}{}"/>)", point(from, start.low), point(*scale_.at, end.low),
            point(*scale_.at, end.high), point(from, start.high));
      }
      add(R"(<polyline class="beyond" points="{}{}"/>)", point(from, start.seconds),
          point(*scale_.at, end.seconds));
    }
    add(R"(<circle class="predicted" cx="{:.1f}" cy="{:.1f}" r="4"><title>{}</title></circle>)",
        x_(*scale_.at), y_(end.seconds), seconds_text(end.seconds));
  }

  void add_series(const Growth& growth, const std::string& tone, const std::string& name) {
    add(R"svg(<g class="{}" clip-path="url(#frame)"><title>{}</title>)svg", tone, shown_text(name));
    add_curve(growth);
    for (const Measurement& one : growth.measurements) {
      if (one.seconds <= 0) continue;
      const Prediction interval = interval_of(one);
      add(R"(<path d="M{0:.1f} {1:.1f}V{2:.1f}"/><circle cx="{0:.1f}" cy="{3:.1f}" r="3.5"><title>{4}</title></circle>)",
          x_(one.size), y_(interval.low), y_(interval.high), y_(one.seconds), seconds_text(one.seconds));
    }
    add("</g>");
    const bool ends_at_prediction = growth.prediction && *scale_.at > scale_.sizes.back();
    // The whole run's prediction is the sum of its parts', so it follows no one power.
    const bool has_power = growth.power.fit == Power::Fit::power && &growth != &scale_.whole;
    const std::string power = has_power ? fmt::format("n^{:.1f}", growth.power.exponent) : "";
    labels_.push_back(
        {y_(ends_at_prediction ? growth.prediction->seconds : growth.measurements.back().seconds), tone,
         fmt::format("{} {}", clip_start(name, 24), power)});
  }

  /// Each is as near to the end of its curve as the others allow.
  void add_labels() {
    constexpr double kHeight = 17;
    std::ranges::sort(labels_, {}, &Label::y);
    double free_from = kTop;
    for (std::size_t index = 0; index < labels_.size(); ++index) {
      const double y = std::min(std::max(labels_[index].y, free_from),
                                kBottom - kHeight * double(labels_.size() - 1 - index));
      add(R"(<text class="label {}" x="{}" y="{:.1f}">{}</text>)", labels_[index].tone, kRight + 8, y + 4,
          xml_text(labels_[index].text));
      free_from = y + kHeight;
    }
  }

  const Scale& scale_;
  std::vector<const Growth*> rows_;
  LogAxis x_, y_;
  std::vector<Label> labels_;
  std::string text_;
};

std::string growth_row_html(const Scale& scale, const Growth& growth, std::size_t index) {
  const LineName name = name_line(scale.profiles(), scale.lines[growth.line]);
  const std::string note = growth_note(scale, growth);
  std::string row = fmt::format(
      R"(<tr><td>{}{} <span class="faint">{}</span><code>{}</code></td><td>{}<div class="faint">{}</div></td>)",
      index < kPlottedRows ? fmt::format(R"(<i class="tone{}"></i>)", index) : "", shown_text(name.place),
      shown_text(name.function), shown_text(name.source),
      (growth.power.fit == Power::Fit::cannot_tell ? "cannot tell: " : "") + power_text(growth.power),
      shown_text(note));
  for (const Measurement& one : growth.measurements)
    row += fmt::format(R"(<td class="number optional">{}</td>)", seconds_text(one.seconds));
  if (growth.prediction) {
    row += fmt::format(R"(<td class="number">{}, {}%<div class="faint">{} to {}</div></td>)",
                       seconds_text(growth.prediction->seconds), points(growth.share),
                       seconds_text(growth.prediction->low), seconds_text(growth.prediction->high));
  } else if (scale.at) {
    row += "<td></td>";
  }
  return row + "</tr>\n";
}

}  // namespace

std::string scale_html(const Scale& scale, const TextStyle& style) {
  std::vector<const Growth*> rows = growth_rows(scale, style.unfolded);
  rows.resize(std::min(rows.size(), style.top.value_or(style.unfolded ? rows.size() : kListedRows)));
  std::string table;
  for (std::size_t index = 0; index < rows.size(); ++index)
    table += growth_row_html(scale, *rows[index], index);
  std::string headings;
  for (const double size : scale.sizes)
    headings += fmt::format(R"(<th class="number optional">n = {}</th>)", size);
  if (scale.at) headings += fmt::format(R"(<th class="number">Predicted at n = {}</th>)", *scale.at);
  std::string warnings;
  for (const std::string& warning : scale_warnings(scale))
    warnings += fmt::format("<p>{}</p>", shown_text(warning));
  rows.resize(std::min(rows.size(), kPlottedRows));
  return fill(asset("scale/page.html"),
              {{"STYLE", fmt::format("{}{}{}", asset("report/theme.css"), asset("report/index.css"),
                                     asset("scale/scale.css"))},
               {"FINDING", xml_text(printable(scale_sentence(scale)))},
               {"WHOLE", xml_text(whole_run_sentence(scale))},
               {"PLOT", Plot(scale, rows).svg()},
               {"HEADINGS", headings},
               {"ROWS", table},
               {"WARNINGS", warnings}});
}

}  // namespace stackshot
