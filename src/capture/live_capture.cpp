#include "stackshot/capture/live_capture.hpp"

#include "stackshot/capture/camera.hpp"
#include "stackshot/capture/choosing_source.hpp"
#include "stackshot/capture/perf/perf_source.hpp"
#include "stackshot/capture/ptrace/tracer.hpp"
#include "stackshot/capture/sparing_source.hpp"
#include "stackshot/capture/waiting/waiting_source.hpp"

namespace stackshot {

struct LiveCapture::Sources {
  explicit Sources(Stops stops)
      : perf(copier, /*is_only_source=*/stops == Stops::never),
        chosen(perf, stops == Stops::never ? nullptr : &tracer) {}

  StackCopier copier;
  WaitingSource waiting{copier};
  Tracer tracer{copier};
  PerfSource perf;
  ChoosingSource chosen;
  SparingSource running{copier, chosen};
  Camera camera{waiting, running};
};

LiveCapture::LiveCapture(Stops stops) : sources_(std::make_unique<Sources>(stops)) {}

LiveCapture::~LiveCapture() = default;

SnapshotSource& LiveCapture::source() { return sources_->camera; }

void LiveCapture::repeat(const std::function<bool()>& step) { sources_->tracer.repeat(step); }

PauseTotals LiveCapture::take_totals() { return sources_->tracer.take_totals(); }

void LiveCapture::close_unused_since(Time moment) { sources_->perf.close_unused_since(moment); }

}  // namespace stackshot
