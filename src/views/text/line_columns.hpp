#pragma once

#include <algorithm>
#include <vector>

#include "stackshot/analysis/compare/lines.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// Lays out the place, function and source of a comparison's lines, so that their source lines up.
class LineColumns {
 public:
  /// `room` is what is left of the screen's width for the three.
  LineColumns(const std::vector<LineName>& names, std::size_t room) : room_(room) {
    for (const LineName& name : names) {
      if (!name.source.empty() && room < kUnlimitedWidth / 2)
        width_ = std::max(width_, columns(place_of(name)) + columns(function_of(name)));
    }
  }

  std::vector<TextLines::Span> after(std::vector<TextLines::Span> start, const LineName& name) const {
    const std::string place = place_of(name);
    start.push_back({place, name.is_mine ? Ink::place : Ink::faint});
    if (name.source.empty()) {
      start.push_back({function_of(name)});
    } else {
      start.push_back({pad(function_of(name), width_ - std::min(width_, columns(place)))});
      start.push_back({"  " + name.source, name.is_mine ? Ink::strong : Ink::faint});
    }
    return start;
  }

 private:
  std::size_t room_for(const LineName& name) const { return name.source.empty() ? room_ : room_ * 3 / 5; }
  std::string place_of(const LineName& name) const { return clip_start(name.place, room_for(name)); }

  /// The place is what a reader types next, so the function's name gives way first.
  std::string function_of(const LineName& name) const {
    constexpr std::size_t kShortest = 8;
    const std::size_t left = room_for(name) - std::min(room_for(name), columns(place_of(name)) + 1);
    const std::string function = clip_start(name.function, left);
    return function.empty() || (left < kShortest && function != name.function) ? "" : " " + function;
  }

  std::size_t room_;
  std::size_t width_ = 0;
};

}  // namespace stackshot
