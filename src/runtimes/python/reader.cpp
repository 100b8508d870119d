#include "stackshot/runtimes/python/reader.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <map>
#include <set>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/runtimes/python/arguments.hpp"
#include "stackshot/runtimes/python/collector.hpp"
#include "stackshot/runtimes/python/frames.hpp"
#include "stackshot/runtimes/python/holders.hpp"
#include "stackshot/runtimes/python/naming.hpp"
#include "stackshot/runtimes/python/progress.hpp"
#include "stackshot/runtimes/python/threads.hpp"
#include "stackshot/runtimes/script_arguments.hpp"
#include "stackshot/support/ranges.hpp"

namespace stackshot::python {
namespace {

/// From 3.13 a call of a class puts a frame of this code under that of __init__. Python hides it too.
bool is_trampoline(const Code& code) { return code.first_line == 0 && code.file == code.name; }

/// A frame that is shown, and the index of its record where it has one.
struct Shown {
  ScriptFrame frame;
  std::optional<std::size_t> record;
};

class Reader : public Runtime {
 public:
  Reader(AddressSpace& space, Interpreter interpreter, bool with_arguments)
      : space_(&space),
        process_(&space.process()),
        python_(std::move(interpreter)),
        with_arguments_(with_arguments),
        memory_(*process_),
        objects_(memory_, python_.layout),
        states_(python_.layout, python_.runtime),
        codes_(objects_, python_.code_type),
        placer_(python_.module.get(), python_.evaluator, python_.layout.minor),
        naming_(space, *python_.module, objects_, modules_, functions_) {}

  bool needs_copy(const Snapshot& /*snapshot*/) const override { return true; }

  void copy(pid_t tid, Snapshot& snapshot) override {
    KnownThread& thread = threads_[tid];
    // The copy of a stack may end before it reaches the interpreter, so each thread is looked up once.
    if (thread.had_none && !may_be_inside(snapshot, python_.loaded)) return;
    memory_.start(thread.frames, &snapshot);
    records_.clear();
    const Address sp = snapshot.registers.sp();
    const Mapping* mapping = find_by_range(space_->layout().mappings, sp);
    const NativeStack stack{snapshot, {sp, mapping != nullptr ? mapping->range.end : sp}};
    // What we know may be out of date: a thread state is made before its thread, and ids are used again.
    for (const bool afresh : {false, true}) {
      if (afresh || thread.own_id == 0) thread.own_id = process_->own_id_of(tid);
      states_.update(memory_, afresh);
      thread.states = states_.of(memory_, thread.own_id);
      for (const auto& state : thread.states) follow_frames(objects_, stack, codes_, state.address, records_);
      // A thread with no Python to run is not held up again.
      if (!records_.empty() ||
          !may_be_inside(snapshot, thread.had_none ? placed_evaluator() : python_.loaded))
        break;
    }
    thread.had_none = records_.empty();
    leave_records(snapshot, records_key(python_.runtime), records_);
    if (is_collecting(thread)) leave_records(snapshot, collecting_key(), std::vector<char>{1});
    if (with_arguments_) leave_arguments(snapshot, records_key(python_.runtime), arguments_of_own_frames());
  }

  void read(pid_t tid, const Snapshot& snapshot, Walk& walk, Findings& findings) override {
    const auto known = threads_.find(tid);
    if (known == threads_.end()) return;
    KnownThread& thread = known->second;
    thread.frames.settle();
    if (!thread.states.empty()) {
      auto records = records_left<FrameRecord>(snapshot, records_key(python_.runtime));
      memory_.start(thread.later);
      check_code(records);
      findings.thread_name = thread_names_.of(objects_, modules_, thread.states.back());
      placer_.end_at_greenlet(records, walk, snapshot);
      std::vector<Shown> shown = name_and_place(records, thread.states.back().interpreter, walk, snapshot);
      thread.later.settle();
      name_collector(snapshot, walk, shown);
      name_gil_wait(snapshot, walk, shown, findings);
      if (snapshot.waiting && snapshot.call && !findings.holder)
        name_holder(*snapshot.call, shown, records, thread.states.back().interpreter, findings);
      add_frames(shown, records, snapshot, walk, findings);
    }
    codes_.forget_if_large();
    forget_ended_threads();
  }

 private:
  struct KnownThread {
    pid_t own_id = 0;
    bool had_none = false;
    std::vector<ThreadStates::State> states;
    Footprint frames;  // What is read in the pause,
    Footprint later;   // and after it.
  };

  Address collecting_key() const { return records_key(python_.runtime + 1); }

  AddressRange placed_evaluator() const {
    return {python_.evaluator.start + python_.bias, python_.evaluator.end + python_.bias};
  }

  bool is_interpreters(const RawFrame& frame) const {
    const auto range = std::ranges::upper_bound(python_.code, frame.address, {}, &AddressRange::end);
    return frame.module == python_.module.get() && range != python_.code.end() &&
           range->contains(frame.address);
  }

  void forget_ended_threads() {
    if (threads_.size() <= 2 * living_threads_) return;
    const std::vector<pid_t> listed = process_->threads();
    const std::set<pid_t> living(listed.begin(), listed.end());
    std::erase_if(threads_, [&](const auto& entry) { return !living.contains(entry.first); });
    living_threads_ = living.size();
  }

  bool is_collecting(const KnownThread& thread) {
    return std::ranges::any_of(thread.states, [&](const ThreadStates::State& state) {
      return memory_.value<int>(state.interpreter + python_.layout.details.collecting).value_or(0) != 0;
    });
  }

  /// Each has the index of its record as its level.
  std::vector<Argument> arguments_of_own_frames() {
    std::vector<Argument> arguments;
    std::size_t frames = 0;
    for (std::uint32_t index = 0; index < records_.size() && frames < kMostFramesWithArguments; ++index) {
      const CodeTable::Entry* entry = codes_.find(records_[index].code);
      if (entry == nullptr || entry->is_library || is_trampoline(entry->code)) continue;
      const Address frame = records_[index].frame;
      read_arguments(objects_, frame, code_of_frame(objects_, frame), index, arguments);
      ++frames;
    }
    return arguments;
  }

  void check_code(std::vector<FrameRecord>& records) {
    std::map<Address, bool> is_same;
    for (FrameRecord& record : records) {
      if (record.code_to_check == 0) continue;
      const auto [verdict, is_new] = is_same.try_emplace(record.code_to_check);
      if (is_new) verdict->second = codes_.check(record.code_to_check, record.code);
      if (!verdict->second) record.code = 0;
    }
  }

  std::vector<Shown> name_and_place(const std::vector<FrameRecord>& records, Address interpreter,
                                    const Walk& walk, const Snapshot& snapshot) {
    const auto levels = placer_.levels_of(records, walk, snapshot);
    std::vector<Shown> shown;
    Naming::Context context{interpreter};
    for (std::size_t index = records.size(); index-- > 0;) {
      if (!levels[index]) continue;
      CodeTable::Entry* entry = codes_.find(records[index].code);
      if (entry == nullptr) {
        shown.push_back({{functions_.get(kUnknownFrames), 0, *levels[index]}});
      } else if (!is_trampoline(entry->code)) {
        context.is_outermost = index + 1 == records.size();
        if (!entry->function) {
          naming_.name(*entry, context);
          entry->wants_marks = !entry->is_library && may_loop(objects_, entry->address);
        }
        if (is_cell_name(entry->function->file)) context.cell = entry->function->file;
        const std::uint32_t line = line_at(entry->code, python_.layout.minor, records[index].offset);
        shown.push_back({{entry->function, line + entry->lines_before, *levels[index]}, index});
      }
    }
    std::ranges::reverse(shown);
    return shown;
  }

  void name_collector(const Snapshot& snapshot, const Walk& walk, std::vector<Shown>& shown) {
    if (records_left<char>(snapshot, collecting_key()).empty()) return;
    if (!collector_) collector_.emplace(*python_.module, python_.collect);
    const auto level = collector_->level_in(walk.stack);
    if (!level) return;
    // Finalizers run inside it.
    const auto outside =
        std::ranges::find_if(shown, [&](const Shown& one) { return one.frame.native_level >= *level; });
    shown.insert(outside, Shown{{functions_.get(kGarbageCollector), 0, *level}});
  }

  void name_gil_wait(const Snapshot& snapshot, const Walk& walk, std::vector<Shown>& shown,
                     Findings& findings) {
    if (!snapshot.call || snapshot.call->number != SYS_futex) return;
    const auto gil = states_.gil_around(snapshot.call->arguments[0]);
    const auto& native = walk.stack.frames;
    const auto taker =
        std::ranges::find_if(native, [&](const RawFrame& frame) { return is_interpreters(frame); });
    if (!gil || taker == native.end() || !is_wait(snapshot.call->arguments[1])) return;
    shown.insert(shown.begin(),
                 Shown{{functions_.get(kGilWait), 0, static_cast<std::uint32_t>(taker - native.begin())}});
    findings.holder = [process = process_, layout = python_.layout, gil = *gil] {
      return gil_holder(*process, layout, gil);
    };
  }

  void name_holder(const arch::Syscall& call, const std::vector<Shown>& shown,
                   const std::vector<FrameRecord>& records, Address interpreter, Findings& findings) {
    constexpr std::size_t kDeepestWait = 5;  // Of those calls, in frames from the innermost.
    for (std::size_t at = 0; at < std::min(shown.size(), kDeepestWait) && !findings.awaited; ++at) {
      if (shown[at].record)
        findings.awaited =
            holders_->awaited_in(shown[at].frame.function->name, records[*shown[at].record].frame);
    }
    if (!findings.awaited && call.number == SYS_futex && !shown.empty() && shown[0].record)
      findings.holder = holders_->of_lock(interpreter, records[*shown[0].record].frame, call.arguments[0]);
  }

  void add_frames(const std::vector<Shown>& shown, const std::vector<FrameRecord>& records,
                  const Snapshot& snapshot, Walk& walk, Findings& findings) {
    std::vector<ScriptFrame> frames;
    std::vector<ScriptProgress> progress;
    std::set<std::size_t> explained = {0};
    for (const auto& [frame, index] : shown) {
      frames.push_back(frame);
      explained.insert(frame.native_level);
      const FrameRecord record = index ? records[*index] : FrameRecord();
      progress.push_back(
          {record.frame, index ? static_cast<std::uint32_t>(record.offset) + 2ULL : 0, record.mark});
    }
    std::vector<Argument> arguments;
    for (Argument& argument : arguments_left(snapshot, records_key(python_.runtime))) {
      const auto frame = std::ranges::find(shown, std::optional<std::size_t>(argument.level), &Shown::record);
      if (frame == shown.end()) continue;
      arguments.emplace_back(std::move(argument)).level = static_cast<std::uint32_t>(frame - shown.begin());
    }
    keep_script_arguments(frames, std::move(arguments), findings, space_->remarks());
    if (!frames.empty() && walk.stack.scripts.empty()) walk.script_progress = std::move(progress);
    add_script_frames(walk.stack, std::move(frames), functions_, python_.module, [&](std::size_t level) {
      // A call of the evaluator whose Python frames were not found stays in sight.
      const RawFrame& frame = walk.stack.frames[level];
      return is_interpreters(frame) && (!placer_.is_evaluator(frame) || explained.contains(level));
    });
  }

  static bool is_wait(std::uint64_t operation) {
    const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  }

  AddressSpace* space_;
  const ProcessView* process_;
  Interpreter python_;
  bool with_arguments_;
  BulkReader memory_;
  Objects objects_;
  Modules modules_;
  ThreadStates states_;
  ThreadNames thread_names_;
  std::shared_ptr<Holders> holders_ = std::make_shared<Holders>(*process_, python_.layout);
  CodeTable codes_;
  Placer placer_;
  std::optional<Collector> collector_;
  ScriptFunctions functions_{Language::python};
  Naming naming_;
  std::map<pid_t, KnownThread> threads_;
  std::size_t living_threads_ = 0;  // When they were last listed.
  std::vector<FrameRecord> records_;
};

}  // namespace

std::unique_ptr<Runtime> make_reader(AddressSpace& space, Interpreter interpreter, bool with_arguments) {
  return std::make_unique<Reader>(space, std::move(interpreter), with_arguments);
}

}  // namespace stackshot::python
