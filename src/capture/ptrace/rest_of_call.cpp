#include "stackshot/capture/ptrace/rest_of_call.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "stackshot/capture/ptrace/open_file.hpp"
#include "stackshot/capture/ptrace/stub_steps.hpp"

namespace stackshot {
namespace {

using Effect = arch::StopEffect::Kind;
using Data = arch::StopEffect::Data;
using FileKind = OpenFile::Kind;

/// No call moves more at once: read(2), NOTES. With larger pages the limit is a little lower.
constexpr std::uint64_t kLargestTransfer = 0x7fff'f000;

// Newer than some systems' headers.
constexpr int kFastOpen = 0x2000'0000, kZeroCopy = 0x400'0000, kNoWait = 8;
constexpr std::uint64_t kRingHasArguments = 1 << 3, kRingHasDeadline = 1 << 5, kRingHasRegion = 1 << 6;

class Planner {
 public:
  Planner(const LiveProcess& process, pid_t tid, const CutCall& cut, std::optional<arch::StubWork>& work)
      : process_(process),
        tid_(tid),
        cut_(cut),
        effect_(arch::stop_effect_on(cut.call.number)),
        rest_(cut.call),
        moved_(static_cast<std::uint64_t>(std::max(cut.result, 0L))),
        work_(work) {}

  Remedy plan() {
    constexpr std::uint64_t kLoadProgram = 5;
    if (effect_.kind == Effect::refused && cut_.result == -EAGAIN && given(0) == kLoadProgram)
      return Remedy::impossible;
    const Remedy remedy = cut_.result == -EINTR ? after_failure() : moved_ > 0 ? after_count() : Remedy::none;
    if (remedy == Remedy::stub) steps().close();
    return remedy;
  }

 private:
  std::uint64_t given(std::size_t argument) const { return cut_.call.arguments.at(argument); }
  bool has(arch::StopEffect::Argument flags, int any_of) const {
    return flags && (given(*flags) & static_cast<unsigned>(any_of)) != 0;
  }
  bool lacks_first_argument() const { return given(0) == arch::kUnknownArgument; }
  bool sends() const { return effect_.kind == Effect::send; }

  OpenFile& file() { return file_ ? *file_ : file_.emplace(process_, tid_, given(0)); }
  StubSteps& steps() {
    return steps_ ? *steps_ : steps_.emplace(work_.emplace(), cut_.call, cut_.result, cut_.sp);
  }
  Remedy end_with_rest() {
    steps().add_last(rest_);
    return Remedy::stub;
  }

  Remedy after_failure() {
    if (lacks_first_argument()) return Remedy::impossible;
    switch (effect_.kind) {
      case Effect::wait:
      case Effect::events:
        return keep_timeout() ? end_with_rest() : Remedy::again;
      case Effect::accept:
      case Effect::send:
      case Effect::receive:
        // Without a timeout the kernel would have made the call again itself.
        if (file().kind_by_name() != FileKind::socket || socket_timeout().value_or(Duration()) == Duration())
          return Remedy::again;
        return wait_until_ready(FileKind::socket) ? end_with_rest() : Remedy::expired;
      case Effect::allocate:
        return allocate_in_parts();
      case Effect::random:
      case Effect::copy:
      case Effect::splice:
        return Remedy::again;
      default:
        return Remedy::impossible;
    }
  }

  Remedy after_count() {
    switch (effect_.kind) {
      case Effect::send:
      case Effect::receive:
        if (has(effect_.message_flags, MSG_DONTWAIT) || has(effect_.file_flags, kNoWait)) return Remedy::none;
        if (effect_.data == Data::messages) return sends() ? rest_of_sent_messages() : rest_of_messages();
        return sends() ? rest_of_send() : rest_of_receive();
      case Effect::random:
        if (!shorten(1)) return Remedy::none;
        rest_.arguments[0] += moved_;
        return lacks_first_argument() ? Remedy::impossible : end_with_rest();
      case Effect::copy:
      case Effect::splice:
        return rest_of_copy();
      case Effect::events:
        return rest_of_events();
      default:
        return Remedy::none;
    }
  }

  /// Takes what was moved off an argument. False where nothing is left.
  bool shorten(std::size_t length) {
    const std::uint64_t asked = std::min(given(length), kLargestTransfer);
    rest_.arguments.at(length) = asked - moved_;
    return moved_ < asked;
  }

  // Nothing tells when a call began. So its timeout counts from the first stop, and is never too short.
  Time deadline_for(Duration timeout) const {
    return std::min(cut_.deadline.value_or(Time::max()), Clock::now() + timeout);
  }

  /// Gives the rest only the time that is left. False where the call has no timeout.
  bool keep_timeout() {
    using Form = arch::StopEffect::Timeout;
    if (!effect_.timeout) return false;
    std::uint64_t& argument = rest_.arguments.at(*effect_.timeout);
    if (effect_.timeout_form == Form::timespec) return keep_timespec(argument);
    if (effect_.timeout_form == Form::milliseconds) {
      const std::chrono::milliseconds timeout(static_cast<int>(argument));
      if (timeout.count() <= 0) return false;
      steps().time_until(deadline_for(timeout));
      argument = static_cast<Address>(ceil<std::chrono::milliseconds>(steps().time_left()).count());
      return true;
    }
    if ((given(3) & (kRingHasArguments | kRingHasDeadline | kRingHasRegion)) != kRingHasArguments)
      return false;
    auto arguments = process_.value<std::array<std::uint64_t, 3>>(argument);
    if (!arguments || !keep_timespec(arguments->back())) return false;
    argument = steps().ring_arguments(*arguments);
    return true;
  }

  bool keep_timespec(Address& place) {
    const auto time = place != 0 ? process_.value<timespec>(place) : std::nullopt;
    if (!time || time->tv_sec < 0 || time->tv_sec > INT32_MAX) return false;
    place = steps().time_until(
        deadline_for(std::chrono::seconds(time->tv_sec) + std::chrono::nanoseconds(time->tv_nsec)));
    return true;
  }

  bool has_no_time(Address place) const {
    const auto time = place != 0 ? process_.value<timespec>(place) : std::nullopt;
    return time && time->tv_sec == 0 && time->tv_nsec == 0;
  }

  std::optional<Duration> socket_timeout() { return file().timeout(sends() ? SO_SNDTIMEO : SO_RCVTIMEO); }

  /// A handler ends a call that has moved something. But with SA_RESTART it would not end the rest, while
  /// that has yet to move anything. So the rest first waits in ppoll, which every handler ends. That also
  /// keeps a socket's deadline, and leaves its error for the next call. False where the deadline has passed.
  bool wait_until_ready(FileKind kind) {
    short failures = 0;
    if (kind == FileKind::socket) {
      const auto timeout = socket_timeout();
      if (!timeout) return true;
      if (*timeout != Duration()) {
        steps().time_until(cut_.has_moved ? Clock::now() + *timeout : deadline_for(*timeout));
        if (steps().time_left() == Duration()) return false;
      }
      // ppoll would wait for the whole mark again.
      if (!sends() && file().low_water_mark() != 1U) return true;
      if (moved_ > 0) failures = sends() ? POLLHUP : POLLERR;
    }
    // A filter may kill the program for any call but those that it makes itself.
    const std::string status = process_.read(fmt::format("task/{}/status", tid_)).value_or("");
    if (kind != FileKind::generator && field(status, "Seccomp") == "0")
      steps().add_poll(sends() ? POLLOUT : POLLIN, failures);
    return true;
  }

  Pieces pieces_at(Address array, std::uint64_t count) const {
    Pieces pieces{array, std::vector<iovec>(count <= IOV_MAX ? count : 0)};
    const std::span bytes(reinterpret_cast<char*>(pieces.list.data()), pieces.list.size() * sizeof(iovec));
    return process_.read_some(array, bytes) == bytes.size() ? pieces : Pieces();
  }

  /// Also sets `header_`, for the calls that have one.
  Pieces pieces_of(Address data) {
    if (effect_.data == Data::buffer) return {0, {{reinterpret_cast<void*>(data), given(2)}}};
    if (effect_.data == Data::vector) return pieces_at(data, given(2));
    header_ = process_.value<msghdr>(data).value_or(msghdr());
    return pieces_at(reinterpret_cast<Address>(header_.msg_iov), header_.msg_iovlen);
  }

  /// Descriptors go with the first bytes. Any other control message, and these flags, are for the whole call.
  bool can_be_sent_in_parts() const {
    if (has(effect_.message_flags, MSG_OOB | kFastOpen | kZeroCopy)) return false;
    if (header_.msg_controllen == 0) return true;
    struct Control {
      std::uint64_t size;
      int level, type;
    };
    const auto first = process_.value<Control>(reinterpret_cast<Address>(header_.msg_control));
    return first && first->level == SOL_SOCKET && first->type == SCM_RIGHTS &&
           CMSG_ALIGN(first->size) >= header_.msg_controllen;
  }

  Remedy finish_bytes(FileKind kind, const Pieces& pieces, std::uint64_t wanted) {
    if (!wait_until_ready(kind)) return Remedy::expired;
    steps().add_bytes(pieces, {moved_, wanted});
    return Remedy::stub;
  }

  Remedy rest_of_send() {
    const Pieces pieces = pieces_of(given(1));
    const std::uint64_t wanted = std::min(pieces.bytes(), kLargestTransfer);
    if (moved_ >= wanted) return Remedy::none;
    // Only a fatal signal ends a write to a file. A short one has met a full disk or a limit.
    const FileKind kind = file().kind();
    if (kind == FileKind::stored || (kind != FileKind::generator && file().is_nonblocking()))
      return Remedy::none;
    if (kind == FileKind::unknown || kind == FileKind::other_device || !can_be_sent_in_parts())
      return Remedy::impossible;
    return finish_bytes(kind, pieces, wanted);
  }

  // A read gives what there is, unless it was told to wait for more or its device never runs out.
  Remedy rest_of_receive() {
    const Pieces pieces = pieces_of(given(1));
    std::uint64_t wanted = std::min(pieces.bytes(), kLargestTransfer);
    if (moved_ >= wanted || has(effect_.message_flags, MSG_OOB | MSG_ERRQUEUE)) return Remedy::none;
    const bool waits_for_all = has(effect_.message_flags, MSG_WAITALL);
    if (lacks_first_argument()) return waits_for_all ? Remedy::impossible : Remedy::none;
    const FileKind kind = file().kind_by_name();
    if (kind == FileKind::generator) return finish_bytes(kind, pieces, wanted);
    if (kind != FileKind::socket) return Remedy::none;
    if (!waits_for_all) wanted = std::min(wanted, file().low_water_mark().value_or(1));
    if (moved_ >= wanted || file().is_nonblocking() || !file().is_stream()) return Remedy::none;
    // The kernel has overwritten the size of the room for control messages.
    if (has(effect_.message_flags, MSG_PEEK) || header_.msg_control != nullptr) return Remedy::impossible;
    return finish_bytes(kind, pieces, wanted);
  }

  /// False where no message is left.
  bool skip_messages(std::uint64_t asked) {
    rest_.arguments[1] += moved_ * sizeof(mmsghdr);
    rest_.arguments[2] = asked - moved_;
    return moved_ < asked;
  }

  // On a stream the last message that counts may itself be short.
  Remedy rest_of_sent_messages() {
    const Address last = given(1) + (moved_ - 1) * sizeof(mmsghdr);
    const Address length = last + offsetof(mmsghdr, msg_len);
    const Pieces pieces = pieces_of(last);
    const AddressRange unsent{process_.value<std::uint32_t>(length).value_or(UINT32_MAX),
                              std::min(pieces.bytes(), kLargestTransfer)};
    const bool is_partial = unsent.start < unsent.end;
    const bool has_more =
        skip_messages(std::min<std::uint32_t>(static_cast<std::uint32_t>(given(2)), IOV_MAX));
    if ((!is_partial && !has_more) || file().is_nonblocking()) return Remedy::none;
    if (lacks_first_argument() || (is_partial && !can_be_sent_in_parts())) return Remedy::impossible;
    if (!wait_until_ready(FileKind::socket)) return Remedy::expired;
    steps().add_bytes(pieces, unsent, length);
    return has_more ? end_with_rest() : Remedy::stub;
  }

  Remedy rest_of_messages() {
    if (!skip_messages(static_cast<std::uint32_t>(given(2))) || has(effect_.message_flags, MSG_WAITFORONE) ||
        has_no_time(given(4)) || file().is_nonblocking())
      return Remedy::none;
    if (lacks_first_argument()) return Remedy::impossible;
    // The kernel keeps the interruption as the socket's error, for the next call to fail with: do_recvmmsg in
    // net/socket.c. A call for no messages takes it away. It is 512, or EINTR where there is a timeout.
    constexpr std::uint32_t kNotIn512 = 511;
    arch::Syscall clearing = rest_;
    clearing.arguments[2] = 0;
    steps().add_preparation(clearing, socket_timeout() == Duration() ? kNotIn512 : 0);
    return wait_until_ready(FileKind::socket) ? end_with_rest() : Remedy::expired;
  }

  // The kernel has moved the offsets on. A copy to a pipe ends when that is full, and one from a pipe when
  // that is empty.
  Remedy rest_of_copy() {
    if (!effect_.destination || !effect_.length || !shorten(*effect_.length)) return Remedy::none;
    const OpenFile to(process_, tid_, given(*effect_.destination));
    const FileKind kind = to.kind();
    if (kind == FileKind::pipe || (kind != FileKind::stored && to.is_nonblocking())) return Remedy::none;
    if (effect_.kind == Effect::splice) rest_.arguments[5] |= SPLICE_F_NONBLOCK;
    return lacks_first_argument() || kind == FileKind::other_device ? Remedy::impossible : end_with_rest();
  }

  Remedy rest_of_events() {
    constexpr Address kEventSize = 32;
    if (!shorten(1) || has_no_time(given(4))) return Remedy::none;
    if (lacks_first_argument()) return Remedy::impossible;
    rest_.arguments[2] -= moved_;
    rest_.arguments[3] += moved_ * kEventSize;
    keep_timeout();
    return end_with_rest();
  }

  // tmpfs undoes a cut allocation, so one that outlasts the time between two stops would never end. The parts
  // grow, and each stop starts them anew from a quarter of the one that it cut.
  Remedy allocate_in_parts() {
    constexpr std::uint64_t kKeepSize = 1, kLeastPart = 1 << 16;
    if ((given(1) & ~kKeepSize) != 0) return Remedy::again;
    std::uint64_t part = given(3);
    if (cut_.earlier != nullptr) {
      rest_ = cut_.earlier->steps.at(cut_.step).call;
      part = std::min(rest_.arguments[3], 16 * cut_.earlier->steps[0].call.arguments[3]);
    }
    part = std::max(part / 4, kLeastPart);
    auto& [descriptor, mode, offset, length, unused, unused_too] = rest_.arguments;
    const std::uint64_t end = given(2) + given(3);
    for (int step = 0; step < 4 && offset + part < end; ++step, part *= 2) {
      length = part;
      steps().add_preparation(rest_, UINT32_MAX);
      offset += part;
    }
    length = end - offset;
    return end_with_rest();
  }

  const LiveProcess& process_;
  pid_t tid_;
  const CutCall& cut_;
  const arch::StopEffect& effect_;
  arch::Syscall rest_;
  std::uint64_t moved_;
  std::optional<arch::StubWork>& work_;

  msghdr header_{};
  std::optional<OpenFile> file_;
  std::optional<StubSteps> steps_;
};

}  // namespace

Remedy plan_rest(const LiveProcess& process, pid_t tid, const CutCall& cut,
                 std::optional<arch::StubWork>& work) {
  return Planner(process, tid, cut, work).plan();
}

}  // namespace stackshot
