#include "stackshot/runtimes/python/reader.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <map>
#include <set>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/runtimes/python/frames.hpp"
#include "stackshot/runtimes/python/naming.hpp"
#include "stackshot/runtimes/python/threads.hpp"

namespace stackshot::python {
namespace {

constexpr std::size_t kMostThreads = 20'000;

/// From 3.13 a call of a class puts a frame of this code under that of __init__. Python hides it too.
bool is_trampoline(const Code& code) { return code.first_line == 0 && code.file == code.name; }

class Reader : public Runtime {
 public:
  Reader(AddressSpace& space, Interpreter interpreter)
      : process_(&space.process()),
        python_(std::move(interpreter)),
        memory_(*process_),
        states_(python_.layout, python_.runtime),
        codes_(python_.layout, python_.code_type),
        placer_(python_.module.get(), python_.evaluator, python_.layout.minor),
        naming_(space, *python_.module, functions_) {}

  bool needs_copy(const Snapshot& /*snapshot*/) const override { return true; }

  void copy(pid_t tid, Snapshot& snapshot) override {
    if (!may_be_inside(snapshot, python_.loaded)) return;
    KnownThread& thread = threads_[tid];
    memory_.start(thread.frames, &snapshot);
    records_.clear();
    // What we know may be out of date: a thread state is made before its thread, and ids are used again.
    for (const bool afresh : {false, true}) {
      if (afresh || thread.own_id == 0) thread.own_id = process_->own_id_of(tid);
      states_.update(memory_, afresh);
      const std::vector<Address> states = states_.of(memory_, thread.own_id);
      for (const Address state : states)
        follow_frames(memory_, snapshot, python_.layout, codes_, state, records_);
      if (!records_.empty()) break;
      // The same answer a moment ago was right, so a thread with no Python to run is not held up again.
      if (!afresh && thread.had_none && !may_be_inside(snapshot, placed_evaluator())) break;
    }
    thread.had_none = records_.empty();
    leave_records(snapshot, records_key(python_.runtime), records_);
  }

  void read(pid_t tid, const Snapshot& snapshot, Walk& walk, Findings& findings) override {
    const auto thread = threads_.find(tid);
    if (thread == threads_.end()) return;
    thread->second.frames.settle();
    auto records = records_left<FrameRecord>(snapshot, records_key(python_.runtime));
    check_code(thread->second, records);
    std::vector<ScriptFrame> frames = name_and_place(records, walk, snapshot);
    name_gil_wait(snapshot, walk, frames, findings);

    std::set<std::size_t> explained = {0};
    for (const ScriptFrame& frame : frames) explained.insert(frame.native_level);
    add_script_frames(walk.stack, std::move(frames), functions_, python_.module, [&](std::size_t level) {
      // A call of the evaluator whose Python frames were not found stays in sight.
      const RawFrame& frame = walk.stack.frames[level];
      return is_interpreters(frame) && (!placer_.is_evaluator(frame) || explained.contains(level));
    });
    codes_.forget_if_large();
    if (threads_.size() > kMostThreads) threads_.clear();
  }

 private:
  struct KnownThread {
    pid_t own_id = 0;
    bool had_none = false;
    Footprint frames;
    Footprint code;
  };

  AddressRange placed_evaluator() const {
    return {python_.evaluator.start + python_.bias, python_.evaluator.end + python_.bias};
  }

  bool is_interpreters(const RawFrame& frame) const {
    const auto range = std::ranges::upper_bound(python_.code, frame.address, {}, &AddressRange::end);
    return frame.module == python_.module.get() && range != python_.code.end() &&
           range->contains(frame.address);
  }

  void check_code(KnownThread& thread, std::vector<FrameRecord>& records) {
    memory_.start(thread.code);
    std::map<Address, bool> is_same;
    for (FrameRecord& record : records) {
      if (record.code_to_check == 0) continue;
      const auto [verdict, is_new] = is_same.try_emplace(record.code_to_check);
      if (is_new) verdict->second = codes_.check(memory_, record.code_to_check, record.code);
      if (!verdict->second) record.code = 0;
    }
    thread.code.settle();
  }

  std::vector<ScriptFrame> name_and_place(const std::vector<FrameRecord>& records, const Walk& walk,
                                          const Snapshot& snapshot) {
    const auto levels = placer_.levels_of(records, walk, snapshot);
    std::vector<ScriptFrame> frames;
    for (std::size_t index = 0; index < records.size(); ++index) {
      if (!levels[index]) continue;
      CodeTable::Entry* entry = codes_.find(records[index].code);
      if (entry == nullptr) {
        frames.push_back({functions_.get(kUnknownFrames), 0, *levels[index]});
      } else if (!is_trampoline(entry->code)) {
        if (!entry->function) entry->function = naming_.function_of(entry->code, index + 1 == records.size());
        frames.push_back({entry->function, line_at(entry->code, python_.layout.minor, records[index].offset),
                          *levels[index]});
      }
    }
    return frames;
  }

  void name_gil_wait(const Snapshot& snapshot, const Walk& walk, std::vector<ScriptFrame>& frames,
                     Findings& findings) {
    if (!snapshot.call || snapshot.call->number != SYS_futex) return;
    const auto gil = states_.gil_around(snapshot.call->arguments[0]);
    const auto& native = walk.stack.frames;
    const auto taker =
        std::ranges::find_if(native, [&](const RawFrame& frame) { return is_interpreters(frame); });
    if (!gil || taker == native.end() || !is_wait(snapshot.call->arguments[1])) return;
    frames.insert(frames.begin(),
                  {functions_.get(kGilWait), 0, static_cast<std::uint32_t>(taker - native.begin())});
    findings.holder = [process = process_, layout = python_.layout, gil = *gil] {
      return gil_holder(*process, layout, gil);
    };
  }

  static bool is_wait(std::uint64_t operation) {
    const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  }

  const ProcessView* process_;
  Interpreter python_;
  BulkReader memory_;
  ThreadStates states_;
  CodeTable codes_;
  Placer placer_;
  ScriptFunctions functions_{Language::python};
  Naming naming_;
  std::map<pid_t, KnownThread> threads_;
  std::vector<FrameRecord> records_;
};

}  // namespace

std::unique_ptr<Runtime> make_reader(AddressSpace& space, Interpreter interpreter) {
  return std::make_unique<Reader>(space, std::move(interpreter));
}

}  // namespace stackshot::python
