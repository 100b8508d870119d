#include "stackshot/capture/live_capture.hpp"

#include "stackshot/capture/camera.hpp"
#include "stackshot/capture/ptrace/tracer.hpp"
#include "stackshot/capture/sparing_source.hpp"
#include "stackshot/capture/waiting/waiting_source.hpp"

namespace stackshot {

struct LiveCapture::Sources {
  StackCopier copier;
  WaitingSource waiting{copier};
  Tracer tracer{copier};
  SparingSource running{copier, tracer};
  Camera camera{waiting, running};
};

LiveCapture::LiveCapture() : sources_(std::make_unique<Sources>()) {}

LiveCapture::~LiveCapture() = default;

SnapshotSource& LiveCapture::source() { return sources_->camera; }

void LiveCapture::repeat(const std::function<bool()>& step) { sources_->tracer.repeat(step); }

PauseTotals LiveCapture::take_totals() { return sources_->tracer.take_totals(); }

}  // namespace stackshot
