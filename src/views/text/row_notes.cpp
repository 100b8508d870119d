// The lines under a row.

#include <fmt/format.h>

#include <algorithm>

#include "parts.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostParts = 3;
constexpr std::size_t kLabelColumns = 10;
constexpr double kLeastPart = 0.005;
constexpr double kFewestWaiters = 0.5;
constexpr double kLeastHoldUp = 0.05;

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
    texts.push_back(fmt::format("{} ({})", points(part.share.value),
                                shortened_call(part.name, room - std::min(room / 2, kLabelColumns + 4))));
  }
  return texts.empty() ? "" : "blocked " + joined(texts, ", ");
}

std::string site_text(const Profile& profile, Id id, std::size_t room) {
  const Site& site = profile.sites[id];
  return fmt::format("{} {}", profile.place_of(site), clip_start(profile.name_of(site), room));
}

void add_origin(std::vector<std::string>& notes, const Profile& profile, const ScreenRow& row,
                std::size_t room) {
  std::vector<std::string> places;
  for (const Id site : row.candidates) places.push_back(profile.place_of(profile.sites[site]));
  if (!places.empty()) notes.push_back("on one of: " + some_of(places));
  if (row.sites.size() < 2 || !profile.sites[row.sites.back()].mine) return;
  std::vector<std::string> callers;
  for (std::size_t index = 0; index + 1 < row.sites.size(); ++index)
    callers.push_back(site_text(profile, row.sites[index], room / 4));
  notes.push_back("from: " + chain_text(callers, room - kLabelColumns));
}

void add_costs(std::vector<std::string>& notes, const ScreenRow& row, std::size_t room) {
  if (row.reverse.hits > 0) {
    notes.push_back(
        fmt::format("forward {}, reverse {}",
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
        fmt::format("page faults {}: the memory is fresh, or not yet read in", points(faults.value)));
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

std::vector<std::string> row_notes(const Profile& profile, const ScreenRow& row, std::size_t room) {
  std::vector<std::string> notes;
  add_origin(notes, profile, row, room);
  add_costs(notes, row, room);
  for (const Finding& finding : row.findings) {
    const std::string count = fmt::format(" in {} of {}", finding.samples.size(), row.share.hits);
    const std::size_t left = room - std::min(room / 2, count.size());
    notes.push_back(clip(finding.text.find("called with") == std::string::npos
                             ? shortened_call(finding.text, left)
                             : finding.text,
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
