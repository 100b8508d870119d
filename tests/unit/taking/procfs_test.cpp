#include "stackshot/process/live/procfs.hpp"

#include "harness/catch.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/process/live/cgroup.hpp"
#include "stackshot/process/live/sockets.hpp"

namespace stackshot {

TEST_CASE("mappings keep odd paths and drop guard pages", "[capture]") {
  const auto mappings = parse_mappings(
      "1000-2000 r-xp 00003000 fe:01 77    /a b/c\\012d.so (deleted)\n"
      "2000-3000 ---p 00000000 00:00 0 \n"
      "3000-5000 rw-p 00000000 00:00 0 \n"
      "nonsense\n"
      "4000-6000 rw-p 00000000 00:00 0     [stack]\n");
  REQUIRE(mappings.size() == 2);
  CHECK(mappings[0].path == "/a b/c\nd.so");
  CHECK(mappings[0].executable);
  CHECK(mappings[0].offset == 0x3000);
  CHECK(mappings[0].inode == 77);
  CHECK(mappings[1].range == AddressRange{0x4000, 0x6000});
}

TEST_CASE("a syscall line has three forms", "[capture]") {
  CHECK(parse_activity("running\n")->running);
  CHECK(parse_activity("-1 0x7ff0 0x401000\n") == Activity{false, std::nullopt, 0x7ff0, 0x401000});
  CHECK(parse_activity("0 0x3 0x10 0x20 0x0 0x0 0x6 0x7ff0 0x401000\n") ==
        Activity{false, arch::Syscall{0, {3, 16, 32, 0, 0, 6}}, 0x7ff0, 0x401000});
  CHECK_FALSE(parse_activity("0 0x3 0x10"));
  CHECK_FALSE(parse_activity(""));
}

TEST_CASE("a thread's name cannot pose as the fields after it", "[capture]") {
  const auto stat =
      parse_stat("7 (a) Z 9 (\n) T 4 7 7 0 -1 64 0 0 0 0 0 0 0 0 20 0 1 0 5 6 7 8 9 10 4096 0 0\n");
  REQUIRE(stat);
  CHECK(stat->name == "a) Z 9 (\n");
  CHECK(stat->state == 'T');
  CHECK(stat->parent == 4);
  CHECK(stat->initial_sp == 4096);
  CHECK_FALSE(parse_stat("7 (a) T 4"));
}

TEST_CASE("each of Yama's scopes has its own remedy", "[capture]") {
  CHECK_THAT(explain_refusal({.yama_scope = 1}).remedy, has("stackshot -- COMMAND") && has("ptrace_scope=0"));
  CHECK_THAT(explain_refusal({.yama_scope = 2}).cause, has("only root"));
  CHECK_THAT(explain_refusal({.may_trace_any = true, .yama_scope = 3}).remedy, has("reboot"));
  // Lowering the scope would not help with these.
  CHECK_THAT(explain_refusal({.same_user = false, .yama_scope = 1, .owner = "db"}).cause,
             has("another user (db)"));
  CHECK_THAT(explain_refusal({.dumpable = false, .yama_scope = 1}).cause, has("not dumpable"));
}

TEST_CASE("a socket table gives each peer or else the port", "[procfs]") {
  const auto sockets = parse_sockets(
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
      "   0: 00000000:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 11 1\n"
      "   1: 0100007F:9C40 0200000A:1538 01 00000000:00000000 00:00000000 00000000     0        0 12 1\n"
      "   2: 00000000000000000000000001000000:9C41 00000000000000000000000001000000:18EB 01 0:0 0:0 0 0 0 13 "
      "1\n",
      "tcp");
  CHECK(sockets == std::map<std::uint64_t, std::string>{
                       {11, "tcp port 80"}, {12, "tcp 10.0.0.2:5432"}, {13, "tcp [::1]:6379"}});
}

TEST_CASE("throttling is looked for in a cgroup and above it in either version", "[procfs]") {
  CHECK(processor_account_files("3:cpuset:/no\n2:cpu,cpuacct:/\n0::/slurm/job:7\n", "/m") ==
        std::vector<std::string>{"/m/cpu/cpu.stat", "/m/slurm/job:7/cpu.stat", "/m/slurm/cpu.stat",
                                 "/m/cpu.stat"});
  // Ten periods of 0.1 s, in which one processor may use half, or eight may use one's worth.
  const auto held = [](const char* account, const char* limit) {
    return to_seconds(held_back(parse_throttling(account), limit));
  };
  CHECK(held("nr_throttled 10\nthrottled_usec 500000\n", "50000 100000\n") == Approx(0.5));
  CHECK(held("nr_throttled 10\nthrottled_time 7000000000\n", "100000 100000") == Approx(0.875));
  CHECK(held("nr_throttled 10\nthrottled_usec 500000\n", " ") == Approx(0.5));
}

}  // namespace stackshot
