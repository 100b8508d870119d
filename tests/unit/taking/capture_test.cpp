#include "harness/catch.hpp"
#include "harness/scripted_source.hpp"
#include "stackshot/sampler/thread_sampler.hpp"

namespace stackshot::test {
namespace {

using Answer = ScriptedSource::Answer;
using Outcome = SnapshotRequest::Outcome;
using Want = SnapshotRequest::Want;

/// The pc tells the snapshots apart.
Answer runs_at(Address pc) { return {Outcome::taken, {.registers = {pc, 0}}}; }
Answer waits_at(Address pc, Address sp = 0) {
  return {Outcome::taken, {.registers = {pc, sp}, .waiting = true}};
}

/// It has no code, so every stack of it is cut.
class EmptyProcess final : public SampledProcess {
 public:
  explicit EmptyProcess(SharedReaders& shared) : SampledProcess(std::make_unique<View>(), shared) {}
  const std::shared_ptr<const Process>& identity() override { return identity_; }

 private:
  struct View final : ProcessView {
    pid_t pid() const override { return 1; }
    pid_t own_id_of(pid_t tid) const override { return tid; }
    uid_t owner() const override { return 0; }
    std::vector<pid_t> threads() const override { return {1}; }
    std::vector<Mapping> mappings() const override { return {}; }
    std::string program_path() const override { return {}; }
    std::string auxiliary_vector() const override { return {}; }
    Address initial_sp() const override { return 0; }
    std::size_t read_some(Address /*address*/, std::span<char> /*buffer*/) const override { return 0; }
    std::vector<Descriptor> files_behind(const Mapping& /*mapping*/) const override { return {}; }
  };

  std::shared_ptr<const Process> identity_ = std::make_shared<Process>(Process{.command = "app"});
};

}  // namespace

TEST_CASE("a snapshot is taken again until one is enough or there were too many", "[capture]") {
  const auto wants_third = [](const Snapshot& snapshot, bool) {
    return snapshot.registers.pc() == 3 ? SnapshotVerdict::enough : SnapshotVerdict::retake;
  };
  const auto retake = [&](ScriptedSource source) {
    SnapshotRequest request{.outcome = Outcome::taken};
    const bool is_enough = retake_until_enough(source, request, wants_third);
    return std::tuple(is_enough, request.outcome, static_cast<int>(source.asked.size()));
  };
  CHECK(retake({runs_at(2), runs_at(3)}) == std::tuple(true, Outcome::taken, 2));
  CHECK(retake({runs_at(2), {Outcome::gone}}) == std::tuple(false, Outcome::gone, 2));
  CHECK(retake({runs_at(2)}) == std::tuple(false, Outcome::taken, kMostSnapshots - 1));
}

TEST_CASE("a stop for registers counts only where the thread is still in that wait", "[capture]") {
  const auto [stop, pc] = GENERATE(table<Answer, Address>(
      {{waits_at(2), 2}, {runs_at(2), 1}, {waits_at(2, 64), 1}, {{Outcome::refused}, 1}}));
  ScriptedSource source{stop};
  SnapshotRequest request{.outcome = Outcome::taken, .snapshot = waits_at(1).snapshot};
  CHECK(retake_until_enough(source, request, [](const Snapshot&, bool may_ask) {
    return may_ask ? SnapshotVerdict::needs_registers : SnapshotVerdict::enough;
  }));
  CHECK(request.snapshot.registers.pc() == pc);
  CHECK(source.asked == std::vector{Want::all_registers});
}

TEST_CASE("a thread keeps its sample while it has not run and loses it when it cannot be read", "[capture]") {
  SharedReaders shared;
  EmptyProcess process(shared);
  SampledThread thread(process, 1);
  Unwinder unwinder;
  StackPool pool;
  ScriptedSource source{
      waits_at(1), {Outcome::unchanged}, {Outcome::refused}, {Outcome::stuck}, {Outcome::lost}};
  const auto next = [&] {
    SampledThread* const one = &thread;
    ThreadSampler(source, unwinder, pool).sample({&one, 1});
    return thread.last;
  };
  const RawSample first = next().value();
  CHECK(first.state == ThreadState::blocked);
  CHECK(next().value().stack == first.stack);
  CHECK_FALSE(thread.ran());
  CHECK_FALSE(next().has_value());
  CHECK(next().value().stack->reason == "the thread did not stop in time");
  CHECK_FALSE(next().has_value());
  CHECK(thread.is_gone());
  CHECK(source.asked == std::vector{Want::fresh, Want::changes, Want::changes, Want::fresh, Want::fresh});
}

}  // namespace stackshot::test
