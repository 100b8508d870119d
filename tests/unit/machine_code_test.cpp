#include "harness/catch.hpp"
#include "stackshot/arch/code.hpp"

namespace stackshot::arch {

using namespace std::string_view_literals;

TEST_CASE("a call is known by the bytes before its return address", "[arch]") {
  CHECK(call_ending_at("\x90\x90\xe8\xf0\xff\xff\xff"sv, 0x1000)->target == 0xff0);
  for (const auto indirect :
       {"\xff\xd0"sv, "\x41\xff\x50\x18"sv, "\xff\x15\x10\0\0\0"sv, "\xff\x94\x24\0\1\0\0"sv}) {
    REQUIRE(call_ending_at(indirect, 0x1000));
    CHECK_FALSE(call_ending_at(indirect, 0x1000)->target);
  }
  CHECK_FALSE(call_ending_at("\x90\x90\x90\x90\x90\xff\xe0"sv, 0x1000));  // jmp rax
  CHECK_FALSE(call_ending_at("", 0x1000));
}

TEST_CASE("a prologue gives its frame's size unless that varies", "[arch]") {
  const std::string start = "\xf3\x0f\x1e\xfa\x55\x48\x89\xe5";  // endbr64; push rbp; mov rbp, rsp
  const std::string call = "\xe8\1\1\1\1";
  CHECK(frame_pointer_offset(start + call) == 0);
  CHECK(frame_pointer_offset(start + "\x48\x83\xec\x20" + call + "\x48\x83\xec\x08") == 0x20);
  // push r12; mov r12, rdi; push rbx; sub rsp, 0x10
  CHECK(frame_pointer_offset(start + "\x41\x54\x49\x89\xfc\x53\x48\x83\xec\x10" + call) == 0x20);
  CHECK_FALSE(frame_pointer_offset(start + call + "\x48\x29\xc4"));  // alloca
  CHECK_FALSE(frame_pointer_offset(start + "\x48\x83\xe4\xe0"));     // and rsp, -32
  CHECK_FALSE(frame_pointer_offset("\x53\x48\x83\xec\x10" + call));  // No frame pointer.
}

}  // namespace stackshot::arch
