#include "stackshot/process/memory_layout.hpp"

#include <algorithm>

namespace stackshot {
namespace {

/// Long enough to see a swap that comes often enough to hide between two checks.
constexpr std::chrono::seconds kTrial{2};
constexpr Time kForGood = Time::max();

}  // namespace

bool WatchedLibraries::has_seen_swap() const {
  return std::ranges::count(places_, kForGood, &Place::until) > 0;
}

void WatchedLibraries::note_swap(Address start) {
  std::erase_if(places_, [&](const Place& place) { return place.start == start; });
  if (places_.size() == kMost) places_.erase(places_.begin());
  places_.push_back({start, kForGood});
}

bool WatchedLibraries::has(Address start) const {
  return std::ranges::count(places_, start, &Place::start) > 0;
}

bool WatchedLibraries::can_try(Address start) const { return places_.size() < kMost && !has(start); }

void WatchedLibraries::start_trial(Address start, Time now) { places_.push_back({start, now + kTrial}); }

void WatchedLibraries::end_trials(Time now) {
  std::erase_if(places_, [&](const Place& place) { return place.until < now; });
}

}  // namespace stackshot
