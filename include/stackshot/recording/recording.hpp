#pragma once

// The samples of one window, or of several that are read as one, as plain values. Tables refer to each
// other by index. docs/recording-format.md describes the same tables as they are saved.

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

/// An index into one of a recording's tables.
using Id = std::uint32_t;

struct Window {
  double started = 0;   // Seconds since 1970.
  double duration = 0;  // Seconds.
  double rate = 0;      // Instants a second, at the end.
  std::uint32_t instants = 0;
  std::uint32_t missed = 0;           // Instants that were due and were not taken, or lack a thread.
  std::uint32_t late = 0;             // Instants taken well after their time, though within their slot.
  std::uint64_t stops = 0;            // Times that a thread was paused, for dropped instants too.
  double paused = 0;                  // Seconds that those stops took in all.
  std::uint32_t short_transfers = 0;  // Stops that may have made a read or write return early.
  bool slowed = false;                // An instant cost more than its slot, so the rate was lowered.
  bool whole_run = false;             // From a launched command's start to its exit.

  /// By the call's name, the stops that made a call return early or fail.
  std::map<std::string, std::uint32_t> disturbed;
  double unseen = 0;             // Processor seconds of the job that its samples do not account for.
  double throttled = 0;          // Seconds for which a cgroup's limit held the job back.
  std::uint32_t processors = 0;  // Those that the job may run on, or 0 where unknown.
  bool bracketed = false;        // One signal opened it and another closed it.

  std::string idle_processors;   // The host's that were mostly idle, listed as in "0-3,8".
  std::string vector_unit;       // The host's best: "avx", "avx2", "avx512" or "sve". Empty for a lesser one.
  std::uint64_t swapped_in = 0;  // Bytes that the whole host read back from swap.
};

/// How a process ended: by one of the two.
struct Exit {
  std::optional<int> status;
  std::optional<int> signal;
  std::string core;   // The core file that it left, or empty.
  int fatal_tid = 0;  // The thread that got the signal, where that is known.
};

/// A process's resident size, from an instant until the next such entry.
struct Resident {
  std::uint32_t instant = 0;
  std::uint64_t bytes = 0;
  /// Where it grew and has several threads: the page faults since the instant before, by thread id.
  std::map<int, std::uint64_t> faults;
};

/// One program in one process: an exec starts a new entry with the same pid.
struct Process {
  Id window = 0;
  int pid = 0;
  int parent_pid = 0;
  std::string command;
  std::vector<std::string> arguments;
  std::string host;
  std::optional<int> rank;
  std::optional<Exit> exit;  // Nothing where it still ran, or its end is unknown.

  std::vector<Resident> memory;              // In order of instant.
  std::optional<std::uint64_t> peak_memory;  // The most bytes that were resident, between instants too.
  std::uint64_t swapped = 0;                 // The most bytes in swap while a thread waited for a page.
  std::vector<std::string> bound_by;         // Programs and variables that chose its processors.
  bool is_screened = false;                  // Arguments that may be secret are already left out.
};

/// What the kernel counted for a thread, between the first and the last look at it.
struct Usage {
  double user = 0;    // Seconds.
  double kernel = 0;  // Seconds.
  double queued = 0;  // Seconds that it was ready to run and had no processor.
  std::uint64_t page_faults = 0;
};

struct Thread {
  Id process = 0;
  int tid = 0;
  std::string name;
  std::optional<Usage> usage;
  std::string processors;  // Those that it might run on at its last sample, listed as in "0-3,8", or empty.
};

/// What a module's code shows at the address of a frame.
struct CodeTraits {
  static constexpr std::uint32_t kNoLoop = 1'000'000;

  /// For a call: how many of the functions there, from the innermost inlined one, have no loop around it.
  std::uint32_t outside_loops = 0;
  std::string slow_options;  // The compiler's options that slow the function, such as "-O0 --coverage".
};

/// Code outside any file has a module too, with a path in brackets such as [vdso] or [anonymous].
struct Module {
  std::string path;
  std::string build_id;                      // In hex; empty where there is none.
  bool is_program = false;                   // Some process's main executable.
  bool has_lines = false;                    // Line information was found for it.
  std::map<std::uint64_t, CodeTraits> code;  // By address, where there is something to say.

  std::string_view name() const;
};

struct SourceFile {
  std::string path;
  std::optional<std::uint32_t> checksum;       // Of the whole file, where it was read.
  bool newer_than_program = false;             // Its text may not be what was compiled.
  std::map<std::uint32_t, std::string> lines;  // The text around each site, by line number.
};

enum class Language : std::uint8_t { native, python, r, stan };

struct Function {
  std::string name;    // Demangled and in full. Empty where the code has no symbol.
  std::string symbol;  // As the linker knows it, or empty.
  Id module = 0;
  std::uint64_t address = 0;  // Where a function with no name starts, which tells those apart; else 0.
  std::optional<Id> file;     // Where it is defined.
  std::uint32_t line = 0;
  Language language = Language::native;

  auto operator<=>(const Function&) const = default;
};

enum class FrameRole : std::uint8_t {
  plain,
  interpreter,  // An interpreter's own, which the script frames on the same stack stand for.
  reverse,      // Not on the real stack: the model line whose reverse pass the frames inside it are.
};

/// One level of a stack. An address in inlined code gives several, which share that address.
struct Frame {
  Id function = 0;
  std::uint64_t address = 0;  // As the module's file numbers it; inside the call for a caller.
  std::optional<Id> file;     // Set together with the line, or neither is.
  std::uint32_t line = 0;
  bool inlined = false;  // Its function was inlined into the next frame outwards.
  bool is_call = false;  // The address is a call that has yet to return, not the next instruction to run.
  FrameRole role = FrameRole::plain;

  auto operator<=>(const Frame&) const = default;
};

enum class StackEnd : std::uint8_t { complete, inferred, cut };

struct Stack {
  std::vector<Id> frames;  // Innermost first. Empty where a thread could not be read at all.
  StackEnd end = StackEnd::complete;
  std::string reason;  // Why it is inferred or cut, naming the module.
  std::vector<Id>
      candidates;  // For a reverse pass that is not placed: a frame for each line that it may be of.

  auto operator<=>(const Stack&) const = default;
};

enum class ThreadState : std::uint8_t { running, blocked, stopped };

/// What a system call acts on.
struct Object {
  std::string name;                    // A path, "pipe:[INODE]" or a socket's peer.
  std::optional<std::uint64_t> bytes;  // The size of the transfer that was asked for.

  auto operator<=>(const Object&) const = default;
};

struct Argument {
  std::uint32_t level = 0;  // Its frame's index in the sample's stack.
  std::string name;
  std::optional<std::string> value;  // Nothing where it is unknown.
  bool read_later = false;           // Some of it was read after the thread's release.

  auto operator<=>(const Argument&) const = default;
};

struct Sample {
  std::uint32_t instant = 0;  // Counts from 0 within the window of the thread's process.
  double time = 0;            // Seconds since that window opened.
  double weight = 0;          // Seconds that the sample stands for.
  Id thread = 0;
  Id stack = 0;
  ThreadState state = ThreadState::running;
  std::optional<Id> syscall;
  std::optional<Id> object;
  std::optional<int> waits_for;  // The id of the thread of its process that holds what it waits for.
  bool in_page_fault = false;
  std::optional<Id> arguments;
  /// So many of the innermost frames, not counting inlined ones and a reverse pass's lines, are proven to be
  /// at calls that began after the thread's sample before this one.
  std::uint32_t new_frames = 0;
};

struct Recording {
  std::vector<Window> windows;
  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<Module> modules;
  std::vector<SourceFile> files;
  std::vector<Function> functions;
  std::vector<Frame> frames;
  std::vector<Stack> stacks;
  std::vector<std::string> syscalls;
  std::vector<Object> objects;
  std::vector<std::vector<Argument>> arguments;  // Each by level, then as the function declares them.
  std::vector<Sample> samples;     // In order of window, then time. A sample's id is its index plus one.
  std::vector<std::string> notes;  // What the sampler wants every reader of the report to know.
  /// Other users who may have chosen its paths. Nothing is opened for it that one of them may not read.
  std::set<std::uint32_t> users;

  const Process& process_of(const Sample& sample) const { return processes[threads[sample.thread].process]; }
  const Module& module_of(const Frame& frame) const { return modules[functions[frame.function].module]; }
};

std::string_view to_string(StackEnd end);
std::string_view to_string(ThreadState state);
std::string_view to_string(Language language);
std::string_view to_string(FrameRole role);

}  // namespace stackshot
