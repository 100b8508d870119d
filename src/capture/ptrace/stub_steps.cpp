#include "stackshot/capture/ptrace/stub_steps.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

namespace stackshot {

std::uint64_t Pieces::bytes() const {
  std::uint64_t all = 0;
  for (const iovec& piece : list) all += piece.iov_len;
  return all;
}

StubSteps::StubSteps(arch::StubWork& work, const arch::Syscall& call, long total, Address sp)
    : work_(work), effect_(arch::stop_effect_on(call.number)) {
  work.sp = arch::stub_frame_below(sp);
  work.call = call;
  work.total = static_cast<std::int32_t>(std::max(total, 0L));
}

Address StubSteps::time_until(Time deadline) {
  work_.deadline = deadline.time_since_epoch().count();
  work_.timeout = to_timespec(time_left());
  return place_of(work_.timeout);
}

Duration StubSteps::time_left() const {
  return std::max(Duration(), Time(Duration(work_.deadline)) - Clock::now());
}

Address StubSteps::ring_arguments(const std::array<std::uint64_t, 3>& arguments) {
  return place_of(work_.ring_arguments = arguments);
}

arch::StubStep& StubSteps::add(const arch::Syscall& call) {
  return work_.steps.at(steps_++) = {
             .call = call, .word = place_of(work_.result), .sum = place_of(work_.total), .base = work_.total};
}

void StubSteps::add_last(const arch::Syscall& call) { add(call); }

void StubSteps::add_preparation(const arch::Syscall& call, std::uint32_t result_bits) {
  arch::StubStep& step = add(call);
  step.sum = place_of(work_.unused_sum);
  step.mask = result_bits;
  step.wanted = 0;
}

void StubSteps::add_poll(short events, short failures) {
  work_.polled = {static_cast<int>(work_.call.arguments[0]), events, 0};
  const Address timeout = work_.deadline != 0 ? place_of(work_.timeout) : 0;
  arch::StubStep& step = add({SYS_ppoll, {place_of(work_.polled), 1, timeout, 0, sizeof(std::uint64_t)}});
  step.word = place_of(work_.polled.events);
  step.sum = place_of(work_.unused_sum);
  step.mask = arch::StubStep::outcome(failures << 16, -1);
  step.wanted = 1;
  step.if_zero = -EAGAIN;
}

// The program's own array serves for whole pieces, so the frame needs room only for a part at each end.
void StubSteps::add_bytes(const Pieces& pieces, AddressRange bytes, std::optional<Address> length) {
  const std::vector<iovec>& list = pieces.list;
  std::size_t at = 0;
  for (std::uint64_t from = bytes.start, before = 0; from < bytes.end;) {
    while (before + list[at].iov_len <= from) before += list[at++].iov_len;
    std::size_t count = 0;
    std::uint64_t to = from;
    while (before == from && at + count < list.size() && to + list[at + count].iov_len <= bytes.end)
      to += list[at + count++].iov_len;
    Address array = pieces.array + at * sizeof(iovec);
    if (count == 0) {
      to = std::min(before + list[at].iov_len, bytes.end);
      const Address start = reinterpret_cast<Address>(list[at].iov_base) + from - before;
      array = place_of(work_.parts.at(parts_++) = {reinterpret_cast<void*>(start), to - from});
      count = 1;
    }
    add_vector(work_.call, array, count, {from, to}, length);
    from = to;
  }
}

void StubSteps::add_vector(arch::Syscall call, Address array, std::size_t count, AddressRange bytes,
                           std::optional<Address> length) {
  using Data = arch::StopEffect::Data;
  auto& arguments = call.arguments;
  mmsghdr& header = work_.headers.at(headers_++);
  header.msg_hdr.msg_iov = reinterpret_cast<iovec*>(array);
  header.msg_hdr.msg_iovlen = count;
  switch (effect_.data) {
    case Data::buffer:
      arguments[1] += bytes.start;
      arguments[2] = bytes.end - bytes.start;
      // The peer's address has been dealt with, and its length may have been overwritten.
      if (effect_.message_flags) arguments[4] = arguments[5] = 0;
      break;
    case Data::vector:
      arguments[1] = array;
      arguments[2] = count;
      break;
    case Data::messages:
      arguments[2] = 1;
      [[fallthrough]];
    case Data::message:
      arguments[1] = place_of(header);
  }
  constexpr std::uint64_t kAtFilePosition = UINT64_MAX;
  if (effect_.offset && arguments[*effect_.offset] != kAtFilePosition)
    arguments[*effect_.offset] += bytes.start;

  arch::StubStep& step = add(call);
  if (length) {
    step.word = place_of(header.msg_len);
    step.sum = *length;
  }
  step.base = static_cast<std::int32_t>(bytes.start);
  step.mask = arch::StubStep::outcome(-1, 0);
  step.wanted = arch::StubStep::outcome(static_cast<std::int32_t>(bytes.end - bytes.start), 0);
}

void StubSteps::close() {
  const arch::StubStep never;
  work_.steps.at(steps_ - 1).mask = never.mask;
  work_.steps.at(steps_ - 1).wanted = never.wanted;
}

}  // namespace stackshot
