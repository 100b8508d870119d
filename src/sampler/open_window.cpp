#include "stackshot/sampler/open_window.hpp"

#include <algorithm>
#include <cmath>

#include "stackshot/sampler/placement.hpp"

namespace stackshot {
namespace {

// A window closes before its file would pass the size that a reader accepts.
constexpr std::size_t kMostSamples = 8'000'000;
constexpr std::size_t kMostFramesHeld = 40'000'000;

}  // namespace

OpenWindow::OpenWindow(Job& job, const Plan& plan) : job_(&job), schedule_(plan, std::random_device()()) {
  job.open_window();
  opened_ = Clock::now();
  account_.facts.started =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool OpenWindow::is_full() const {
  return samples_held_ >= kMostSamples || job_->frames_held() >= kMostFramesHeld;
}

std::optional<Time> OpenWindow::due() const {
  const auto due = schedule_.due();
  return due && !is_full() ? std::optional(opened_ + from_seconds(*due)) : std::nullopt;
}

void OpenWindow::advance() {
  just_taken_.reset();
  const double began = elapsed();
  // Another thread may have taken the last instant.
  const Duration before = std::exchange(queued_, own_time_queued());
  const std::clock_t worked_before = std::exchange(worked_, std::clock());
  const double worked = static_cast<double>(worked_ - worked_before) / CLOCKS_PER_SEC;
  schedule_.wake(began, worked + to_seconds(queued_ < before ? queued_ : queued_ - before));
  if (began < schedule_.due().value_or(began + 1)) return;
  RawInstant instant = job_->take_instant();
  if (instant.samples.empty()) {
    found_no_target_ = job_->has_ended();
    if (!found_no_target_) schedule_.miss();
    return;
  }
  const std::size_t held_before = schedule_.instants();
  just_taken_ = schedule_.taken(began, elapsed(), to_seconds(instant.lasted));
  samples_held_ += instant.samples.size();
  instants_[*just_taken_] = std::move(instant);
  if (schedule_.instants() > held_before) return;
  forget_if([&](std::uint64_t slot) {
    return !std::ranges::binary_search(schedule_.held(), slot, {}, &Schedule::Tick::instant);
  });
}

void OpenWindow::forget_if(const std::function<bool(std::uint64_t slot)>& is_dropped) {
  std::erase_if(instants_, [&](const auto& entry) {
    if (!is_dropped(entry.first)) return false;
    samples_held_ -= entry.second.samples.size();
    return true;
  });
}

void OpenWindow::retract() {
  forget_if([&](std::uint64_t slot) { return slot == just_taken_; });
}

void OpenWindow::keep_last(std::size_t instants) {
  if (instants_.size() <= instants) return;
  schedule_.forget_all_but(instants);
  forget_if([&](std::uint64_t slot) { return slot < schedule_.held().front().instant; });
}

RawWindow OpenWindow::contents() {
  // A sampler that was suspended until now has missed the slots since.
  if (schedule_.due()) schedule_.wake(elapsed(), 0);
  job_->account(account_);
  RawWindow window = account_;
  const double start = schedule_.start();
  std::optional<std::uint64_t> previous;
  for (const Schedule::Tick& tick : schedule_.held()) {
    const auto taken = instants_.find(tick.instant);
    if (taken == instants_.end()) continue;
    if (std::exchange(previous, tick.instant) == tick.instant) {
      window.instants.back().weight += tick.weight;
      continue;
    }
    RawInstant& instant = window.instants.emplace_back(taken->second);
    // Microseconds are as fine as the times mean anything, and keep the file short.
    instant.time = std::round(std::max(tick.time - start, 0.0) * 1e6) / 1e6;
    instant.weight = tick.weight;
    window.facts.late += tick.late ? 1 : 0;
  }
  const double last = schedule_.held().empty() ? 0 : schedule_.held().back().time;
  window.facts.started += start;
  window.facts.duration = (schedule_.due() ? elapsed() : std::max(schedule_.covered(), last)) - start;
  window.facts.rate = schedule_.rate();
  window.facts.missed = schedule_.missed();
  window.facts.slowed = schedule_.slowed();
  if (is_full())
    window.remarks.notes.insert("The window closed early, at the most samples that one recording holds.");
  return window;
}

}  // namespace stackshot
