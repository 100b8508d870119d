#include <dwarf.h>

#include <bit>
#include <random>

#include "harness/catch.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/values/moment.hpp"
#include "stackshot/values/operand.hpp"

namespace stackshot::values {

TEST_CASE("memory outside the snapshot is marked and after a delay needs the call to be unfinished",
          "[values]") {
  const LiveProcess self = *LiveProcess::open(::getpid());
  const std::string heap(40, 'h');
  std::string stack(64, 's');
  const auto address_of = [](const std::string& text) { return reinterpret_cast<Address>(text.data()); };
  // One that is yet to come cannot be long ago, however slowly this runs.
  Snapshot snapshot{.taken = Clock::now() + std::chrono::hours(1), .stacks = {{address_of(stack), stack}}};
  Moment moment(snapshot, self);
  const auto read = [&](const std::string& text) {
    moment.start_value(address_of(stack) + sizeof(Address));
    return moment.bytes(address_of(text), 4);
  };
  CHECK((read(heap) == "hhhh" && moment.was_late()));
  snapshot.taken = Clock::now() - std::chrono::seconds(1);
  CHECK((read(heap) == "hhhh" && moment.was_late()));
  stack[0] = 'x';
  CHECK_FALSE(read(heap));
  CHECK((read(stack) == "ssss" && !moment.was_late()));
}

TEST_CASE("typed operands behave as the types of C do", "[values]") {
  std::mt19937_64 random(16);
  const Operand as_int{0, 4, Operand::Kind::signed_integer}, as_short{0, 2, Operand::Kind::unsigned_integer},
      as_double{0, 8, Operand::Kind::real};
  for (int turn = 0; turn < 300; ++turn) {
    const auto one = static_cast<std::int32_t>(random()), other = static_cast<std::int16_t>(random()) | 2;
    const Operand left = as_int.with(static_cast<std::uint64_t>(one)),
                  right = as_int.with(static_cast<std::uint64_t>(other));
    const auto result = [&](unsigned operation) {
      return static_cast<std::int64_t>(apply(operation, left, right).value().bits);
    };
    REQUIRE(result(DW_OP_div) == std::int64_t{one} / other);
    REQUIRE(result(DW_OP_mod) == std::int64_t{one} % other);
    REQUIRE(result(DW_OP_mul) == static_cast<std::int32_t>(std::int64_t{one} * other));
    REQUIRE(result(DW_OP_lt) == (one < other ? 1 : 0));
    REQUIRE(convert(left, as_short).value().bits == static_cast<std::uint16_t>(one));
    REQUIRE(std::bit_cast<double>(convert(left, as_double).value().bits) == one);
  }
  CHECK_FALSE(apply(DW_OP_div, Operand{1}, Operand{0}));
}

}  // namespace stackshot::values
