#include "stackshot/sampler/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace stackshot {
namespace {

constexpr std::uint32_t kUsualInstants = 100;
constexpr double kUsualRate = 10;
constexpr double kOpenEndedRate = 100;
/// One slow instant may be chance, such as the first, which opens the modules.
constexpr int kOverrunsToSlow = 3;
/// A passing load is no reason to stay slow.
constexpr int kEasyInstantsToRecover = 8;
/// A window that is to end after so many instants ends anyway once it has missed as many, and this long.
constexpr double kSecondsToGiveUp = 30;

}  // namespace

Plan make_plan(const WindowRequest& request) {
  const std::uint32_t instants = request.instants.value_or(kUsualInstants);
  if (request.rate) {
    const bool has_end = request.instants || request.duration || request.open_ended;
    return {*request.rate, has_end ? request.instants : instants, request.duration};
  }
  if (request.duration)
    return {std::min(instants / *request.duration, kMostRate), instants, request.duration};
  if (request.open_ended) return {.rate = kOpenEndedRate, .thin_at = std::max(instants, 2U)};
  return {kUsualRate, instants};
}

Schedule::Schedule(const Plan& plan, std::uint64_t seed) : plan_(plan), random_(seed) { draw(); }

void Schedule::draw() {
  due_ = std::uniform_real_distribution(time_of(slot_), time_of(slot_ + stride_))(random_);
}

std::optional<double> Schedule::due() const {
  if (plan_.duration && due_ >= *plan_.duration) return std::nullopt;
  if (!plan_.instants) return due_;
  // Slots that were missed before the rate was lowered were shorter, so the clock must agree.
  const bool gave_up = !plan_.duration && missed_ >= *plan_.instants &&
                       std::min(static_cast<double>(missed_) / rate(), due_) >= kSecondsToGiveUp;
  return instants_ >= *plan_.instants || gave_up ? std::nullopt : std::optional(due_);
}

void Schedule::wake(double now, double busy) {
  // Up to a slot's length late, an instant still stands for its slot.
  if (now - due_ <= time_of(stride_) + busy) return;
  const double passed =
      std::floor((std::min(now, plan_.duration.value_or(now)) - time_of(slot_)) * rate() + 1e-6);
  const auto slots = static_cast<std::uint64_t>(std::max(passed, 1.0));
  missed_ += slots;
  slot_ += slots * stride_;
  draw();
  // An instant taken at once would be the moment that we woke, not a random one.
  if (due_ < now && due()) miss();
}

void Schedule::miss() {
  ++missed_;
  slot_ += stride_;
  draw();
}

std::uint64_t Schedule::taken(double began, double ended, double lasted) {
  const std::uint64_t slot = slot_;
  const bool is_late = began - due_ > std::max(time_of(stride_) / 2, 1e-3);
  const double until = std::min(began + lasted, plan_.duration.value_or(INFINITY));
  do {
    held_.push_back({slot_, began, time_of(stride_), is_late, slot});
    slot_ += stride_;
    draw();
  } while (due_ < until);
  ++instants_;
  const std::uint64_t stride = stride_;
  while (plan_.thin_at && instants_ >= *plan_.thin_at) halve_rate();
  adapt_to(ended - began - lasted);
  // To draw again in a slot of the same length would count its start twice.
  if (stride_ != stride) draw();
  return slot;
}

void Schedule::count_instants() {
  instants_ = 0;
  for (std::size_t at = 0; at < held_.size(); ++at)
    instants_ += at == 0 || held_[at - 1].instant != held_[at].instant ? 1 : 0;
}

void Schedule::forget_all_but(std::size_t instants) {
  auto first = held_.begin();
  for (; instants_ > instants; --instants_)
    first = std::ranges::upper_bound(held_, first->instant, {}, &Tick::instant);
  held_.erase(held_.begin(), first);
  first_slot_ = held_.front().slot;
  const std::uint64_t slots = (slot_ - first_slot_) / stride_;
  missed_ = slots - std::min<std::uint64_t>(slots, held_.size());
}

void Schedule::halve_rate() {
  stride_ *= 2;
  if (!plan_.thin_at) return;
  std::vector<Tick> kept;
  for (Tick tick : held_) {
    tick.weight = time_of(stride_);
    if (kept.empty() || kept.back().slot / stride_ != tick.slot / stride_) {
      kept.push_back(tick);
    } else if (std::bernoulli_distribution()(random_)) {
      kept.back() = tick;
    }
  }
  held_ = std::move(kept);
  count_instants();
  slot_ = (slot_ + stride_ - 1) / stride_ * stride_;
}

void Schedule::adapt_to(double cost) {
  easy_instants_ = cost < time_of(stride_) / 4 ? easy_instants_ + 1 : 0;
  if (easy_instants_ >= kEasyInstantsToRecover && stride_ > 1 && !plan_.thin_at) {
    stride_ /= 2;
    easy_instants_ = 0;
  }

  overruns_ = cost > time_of(stride_) ? overruns_ + 1 : 0;
  least_overrun_ = overruns_ <= 1 ? cost : std::min(least_overrun_, cost);
  if (overruns_ < kOverrunsToSlow) return;
  // Twice the cost, so that the sampler rests as long as it works.
  while (time_of(stride_) < 2 * least_overrun_) halve_rate();
  overruns_ = 0;
  slowed_ = true;
}

std::uint32_t Schedule::missed() const {
  // After thinning, a slot is missed only if none of the short slots in it was taken.
  const std::uint64_t slots = plan_.thin_at ? slot_ / stride_ - held_.size() : missed_;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(slots, UINT32_MAX));
}

double Schedule::covered() const {
  return plan_.duration && due_ >= *plan_.duration
             ? *plan_.duration
             : std::min(time_of(slot_), plan_.duration.value_or(INFINITY));
}

}  // namespace stackshot
