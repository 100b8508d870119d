// The lines under a row.

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "parts.hpp"
#include "stackshot/analysis/screen/row_rule.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostParts = 3;
constexpr std::size_t kLabelColumns = 10;
constexpr std::size_t kPointsColumns = 5;
constexpr double kLeastPart = 0.005;
constexpr double kFewestWaiters = 0.5;
constexpr double kLeastHoldUp = 0.05;

/// As many of the calls as fit, each with its share in points.
std::string calls_text(const std::vector<LibraryCall>& calls, std::size_t room) {
  std::string text;
  for (std::size_t index = 0; index < std::min(calls.size(), kMostParts); ++index) {
    const auto part_text = [&](const Part& part) {
      return fmt::format("{} {}%", clip_start(part.name, room - std::min(room / 2, kPointsColumns)),
                         points(part.share.value));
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

/// A path's start gives way, and its file's name stays.
std::string shortened_call(const std::string& name, std::size_t room) {
  const std::size_t path = name.find(" /");
  if (path == std::string::npos || columns(name) <= room) return name;
  return name.substr(0, path) + " .../" +
         clip_start(name.substr(path + 2), room - std::min(room / 2, path + 5));
}

std::string blocked_text(const std::vector<Part>& parts, std::size_t room) {
  std::vector<std::string> texts;
  for (const Part& part : parts) {
    if (texts.size() == kMostParts || part.share.value < kLeastPart) break;
    texts.push_back(fmt::format("{}% ({})", points(part.share.value),
                                shortened_call(part.name, room - std::min(room / 2, kLabelColumns + 4))));
  }
  return texts.empty() ? "" : "blocked " + joined(texts, ", ");
}

std::string site_text(const Profile& profile, Id id, std::size_t room) {
  const Site& site = profile.sites[id];
  return fmt::format("{} {}", profile.place_of(site), clip_start(profile.name_of(site), room));
}

std::string caller_text(const Profile& profile, Id id) {
  const Site& site = profile.sites[id];
  std::string name(profile.name_of(site));
  if (!site.file) return name;
  return name.starts_with('<') ? profile.place_of(site) : profile.place_of(site) + " " + name;
}

/// Names from the outside in. Where they do not fit, those after the first give way, and then the first.
std::vector<std::string> chain_lines(std::vector<std::string> names, std::size_t room,
                                     std::size_t most_lines) {
  constexpr std::ptrdiff_t kMostNames = 30;
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const std::string first = clip_start(names.front(), room);
  for (std::ptrdiff_t start = std::max<std::ptrdiff_t>(1, std::ssize(names) - kMostNames);
       start <= std::ssize(names); ++start) {
    const bool has_first = start < std::ssize(names) || names.size() == 1;
    std::vector<std::string> lines = {!has_first ? "..." : start > 1 ? first + " > ..." : first};
    for (auto name = names.begin() + (has_first ? start : start - 1); name != names.end(); ++name) {
      const std::string shown = clip_start(*name, room);
      if (columns(lines.back()) + 3 + columns(shown) <= room) {
        lines.back() += " > " + shown;
      } else {
        lines.push_back(shown);
      }
    }
    if (lines.size() <= most_lines) return lines;
  }
  return {clip_start(names.back(), room)};
}

/// As many as fit.
std::string forks_text(const Profile& profile, const std::vector<Caller>& forks, std::size_t room) {
  std::vector<std::string> callers;
  for (const Caller& fork : std::span(forks).first(std::min(forks.size(), kMostParts))) {
    callers.push_back(fmt::format("{} {}%", caller_text(profile, fork.site), points(fork.share.value)));
    if (callers.size() == 1 || columns(joined(callers, ", ")) <= room) continue;
    callers.pop_back();
    break;
  }
  return joined(callers, ", ");
}

void add_origin(std::vector<std::string>& notes, const Profile& profile, const ScreenRow& row,
                std::size_t room, std::size_t lines) {
  std::vector<std::string> places;
  places.reserve(row.candidates.size());
  for (const Id site : row.candidates) places.push_back(profile.place_of(profile.sites[site]));
  if (!places.empty()) notes.push_back("on one of: " + some_of(places));
  const std::size_t left = room - kLabelColumns;
  std::vector<std::string> callers;
  if (row.forks.size() > 1) {
    notes.push_back("from: " + forks_text(profile, row.forks, left));
  } else if (!row.callers.empty()) {
    for (const Id site : row.callers) callers.push_back(caller_text(profile, site));
    for (std::string_view lead = "from: ";
         const std::string& line : chain_lines(std::move(callers), left, lines))
      notes.push_back(std::string(std::exchange(lead, "    > ")) + line);
  }
  if (row.outer_forks.size() > 1) notes.push_back("for: " + forks_text(profile, row.outer_forks, left));
  if (row.rest.share.seconds < kNearlyAll * row.share.seconds &&
      row.share.value - row.rest.share.value >= kLeastRow) {
    notes.push_back(fmt::format("{}% is in other rows, and {}% only here",
                                points(row.share.value - row.rest.share.value),
                                points(row.rest.share.value)));
  }
}

void add_costs(std::vector<std::string>& notes, const ScreenRow& row, std::size_t room) {
  if (row.reverse.hits > 0) {
    notes.push_back(
        fmt::format("forward {}%, reverse {}%",
                    points(row.share.hits == row.reverse.hits ? 0 : row.share.value - row.reverse.value),
                    points(row.reverse.value)));
  }
  const std::string blocked = blocked_text(row.blocked, room);
  // A thinly spread cost has its calls in the row itself.
  const std::string calls = row.site_count > 0 ? "" : calls_text(row.calls, room - kLabelColumns);
  if (!calls.empty() && !blocked.empty() && columns(calls + blocked) + 2 + kLabelColumns <= room) {
    notes.push_back(fmt::format("spent in: {}; {}", calls, blocked));
  } else {
    if (!calls.empty()) notes.push_back("spent in: " + calls);
    if (!blocked.empty()) notes.push_back(blocked);
  }
  const Share& faults = row.page_faults.share;
  if (faults.hits > 1 && faults.value >= std::max(kLeastPart, row.share.value / 4))
    notes.push_back(
        fmt::format("page faults {}%: the memory is fresh, or not yet read in", points(faults.value)));
}

}  // namespace

std::string speedup_text(double share) {
  if (share >= 1) return "-";
  if (share > 0.95) return ">20x";
  return fmt::format("{:.{}f}x", 1 / (1 - share), share < 0.09 ? 2 : 1);
}

std::string thin_cost_text(const ScreenRow& row, std::size_t room) {
  const std::string start = fmt::format("{}, over {} sites: ", row.label, row.site_count);
  return start + calls_text(row.calls, room - std::min(room, start.size()));
}

std::vector<std::string> row_notes(const Profile& profile, const ScreenRow& row, std::size_t room,
                                   std::size_t lines_of_callers) {
  std::vector<std::string> notes;
  add_origin(notes, profile, row, room, lines_of_callers);
  add_costs(notes, row, room);
  for (const CommonFact& fact : row.facts) {
    const std::string count = fmt::format(" in {} of {}", fact.samples.size(), row.rest.share.hits);
    const std::size_t left = room - std::min(room / 2, count.size());
    notes.push_back(
        clip(fact.text.find("called with") == std::string::npos ? shortened_call(fact.text, left) : fact.text,
             left) +
        count);
  }
  if (row.waiters >= kFewestWaiters && row.share.value >= kLeastHoldUp)
    notes.push_back(fmt::format("keeps {:.1f} threads waiting", row.waiters));
  if (row.spread) std::ranges::copy(spread_lines(*row.spread), std::back_inserter(notes));
  return notes;
}

std::vector<std::string> wait_notes(const Profile& profile, const WaitRow& row) {
  std::vector<std::string> notes;
  if (row.site && !row.label.empty()) notes.push_back(row.label);
  if (row.holder) notes.push_back("the holder is at " + site_text(profile, *row.holder, kPipedWidth / 2));
  if (row.spread) std::ranges::copy(spread_lines(*row.spread), std::back_inserter(notes));
  return notes;
}

}  // namespace stackshot
