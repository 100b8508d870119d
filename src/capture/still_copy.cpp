#include "stackshot/capture/still_copy.hpp"

#include "stackshot/arch/stub.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"
#include "stackshot/process/live/calls.hpp"

namespace stackshot {

bool copy_still_thread(StackCopier& copier, const CapturedThread& thread, Snapshot& snapshot, bool reuse) {
  thread.reader->before_copy(snapshot.registers.sp(), snapshot.taken);
  if (!copier.copy(thread.tid, snapshot.registers.sp(), thread.bounds, reuse)) return false;
  if (const auto stub = arch::stub_frame_of(snapshot.registers, copier.from(snapshot.registers.sp())))
    snapshot.call = stub->work.call;
  if (snapshot.call) {
    const CallInspector call(thread.probe->process(), thread.tid, *snapshot.call);
    snapshot.object = call.object();
    if (!snapshot.object.empty()) snapshot.bytes_asked = call.bytes_asked();
  }
  if (thread.reader->needs_copy(snapshot)) {
    copier.fill(snapshot);
    thread.reader->copy(thread.tid, snapshot);
  }
  return true;
}

}  // namespace stackshot
