#include "stackshot/values/moment.hpp"

namespace stackshot::values {
namespace {

/// A read that comes later than this, as after the first look at a large unit, needs proof that the call is
/// still the same one.
constexpr auto kLongestDelay = std::chrono::milliseconds(20);
constexpr std::size_t kBytesOfProof = 512;

}  // namespace

void Moment::start_value(std::optional<Address> frame_address) {
  frame_address_ = frame_address;
  was_late_ = false;
}

std::string_view Moment::exact_from(Address address) const {
  for (const auto& [start, bytes] : constants_) {
    if (address - start < bytes.size()) return bytes.substr(address - start);
  }
  return snapshot_.from(address);
}

bool Moment::is_call_unfinished() const {
  if (!frame_address_) return false;
  const Address return_address_at = *frame_address_ - sizeof(Address);
  const std::string_view callers = snapshot_.from(return_address_at).substr(0, kBytesOfProof);
  return !callers.empty() && process_.memory(return_address_at, callers.size()) == callers;
}

std::string Moment::read_later(Address address, std::size_t size) {
  // The red zone is missing where the thread was not stopped, and is overwritten within nanoseconds.
  if (snapshot_.registers.sp() - address - 1 < arch::kRedZone) return {};
  std::string bytes(size, '\0');
  bytes.resize(process_.read_some(address, bytes));
  if (bytes.empty() || process_.is_still()) return bytes;
  if (Clock::now() - snapshot_.taken > kLongestDelay && !is_call_unfinished()) return {};
  was_late_ = true;
  return bytes;
}

std::optional<std::string> Moment::bytes(Address address, std::size_t size) {
  std::string bytes(exact_from(address).substr(0, size));
  if (bytes.size() < size) bytes = read_later(address, size);
  return bytes.size() == size ? std::optional(bytes) : std::nullopt;
}

std::optional<std::string> Moment::c_string(Address address, std::size_t most) {
  const auto is_whole = [&](const std::string& text) {
    return text.size() == most || text.find('\0') != std::string::npos;
  };
  std::string text(exact_from(address).substr(0, most));
  if (!is_whole(text)) text = read_later(address, most);
  return is_whole(text) ? std::optional(text.substr(0, text.find('\0'))) : std::nullopt;
}

}  // namespace stackshot::values
