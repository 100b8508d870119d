#pragma once

// When each instant is due. Time is cut into equal slots, and an instant falls at a random point in its slot,
// because evenly spaced instants lock onto periodic work. The caller brings the clock and the seed.

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

namespace stackshot {

inline constexpr double kLeastRate = 0.0001;
inline constexpr double kMostRate = 1000;

/// What the user asked for.
struct WindowRequest {
  std::optional<std::uint32_t> instants;
  std::optional<double> duration;
  std::optional<double> rate;
  bool open_ended = false;  // A signal or the command's exit will close the window.
};

struct Plan {
  double rate = 0;
  std::optional<std::uint32_t> instants;  // Each of these two closes the window.
  std::optional<double> duration;
  std::optional<std::uint32_t> thin_at;
};

Plan make_plan(const WindowRequest& request);

/// Times are seconds since the window opened.
class Schedule {
 public:
  struct Tick {
    std::uint64_t slot = 0;  // Counted in slots of the first length, so it names the tick for good.
    double time = 0;
    double weight = 0;
    bool late = false;
    std::uint64_t instant = 0;  // The slot in which it was taken: an earlier one, if that instant lasted.
  };

  Schedule(const Plan& plan, std::uint64_t seed);

  /// Nothing once the plan is complete.
  std::optional<double> due() const;

  /// Call on waking. Slots that passed meanwhile are missed, never made up, so due() may move on.
  ///
  /// The time that we were `busy`, on a processor or waiting for one, is no such gap. It depends on what the
  /// target does, so to miss that time would take it from the very phases that keep us.
  void wake(double now, double busy);
  /// The instant that was due has been taken. Gives its slot.
  ///
  /// For the time `lasted` it waited for a thread that stayed where it was. It stands for every tick until
  /// then, for the same reason.
  std::uint64_t taken(double began, double ended, double lasted);
  void miss();
  /// Moves the window's start up to the oldest of its newest instants, of which there is at least one.
  void forget_all_but(std::size_t instants);

  /// The ticks to keep, in order. Thinning drops some that were taken.
  const std::vector<Tick>& held() const { return held_; }
  /// The instants that those have.
  std::size_t instants() const { return instants_; }
  std::uint32_t missed() const;
  double rate() const { return plan_.rate / static_cast<double>(stride_); }
  bool slowed() const { return slowed_; }
  double start() const { return time_of(first_slot_); }
  /// The end of the last slot that has been dealt with.
  double covered() const;

 private:
  double time_of(std::uint64_t slot) const { return static_cast<double>(slot) / plan_.rate; }
  void draw();
  void count_instants();
  void halve_rate();
  void adapt_to(double cost);

  Plan plan_;
  std::mt19937_64 random_;
  std::uint64_t first_slot_ = 0;
  std::uint64_t slot_ = 0;
  std::uint64_t stride_ = 1;  // First-length slots in a present one.
  double due_ = 0;
  std::vector<Tick> held_;
  std::size_t instants_ = 0;
  std::uint64_t missed_ = 0;
  int easy_instants_ = 0;
  int overruns_ = 0;
  double least_overrun_ = 0;
  bool slowed_ = false;
};

}  // namespace stackshot
