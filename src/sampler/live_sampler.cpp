#include "stackshot/sampler/live_sampler.hpp"

#include "stackshot/process/live/access.hpp"
#include "stackshot/sampler/open_window.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {

Recording take_one_instant(const TargetProcesses& targets, const SymbolOptions& symbols) {
  Symbolizer symbolizer(symbols);
  Job job(open_targets(targets.pids), {targets.descendants}, symbolizer, targets.no_stop);
  allow_many_descriptors();
  OpenWindow window(job, {.rate = kMostRate, .instants = 1});
  // Another sampler may hold a thread for a moment.
  job.repeat([&] {
    window.advance();
    return window.instants() == 0 && window.elapsed() < 1 && !window.found_no_target();
  });
  RawWindow contents = window.contents();
  if (contents.instants.empty()) {
    throw Error("cannot read the stacks: the process has exited, or another tracer has it",
                "Check that it runs, then try again.");
  }
  contents.facts.missed = contents.facts.late = 0;
  return make_recording(contents, symbolizer);
}

struct LiveSampler::State {
  TargetProcesses targets;
  Symbolizer symbolizer;
  Plan plan;
  std::size_t kept_instants;
  Job job{open_targets(targets.pids), {targets.descendants}, symbolizer, targets.no_stop};
  OpenWindow window{job, plan};
};

LiveSampler::LiveSampler(const TargetProcesses& targets, double rate, std::size_t kept_instants,
                         const SymbolOptions& symbols)
    : state_(new State{targets, Symbolizer(symbols), {rate}, kept_instants}) {
  allow_many_descriptors();
}

LiveSampler::~LiveSampler() = default;

Time LiveSampler::due() const {
  return state_->window.due().value_or(Clock::now() + std::chrono::seconds(1));
}

void LiveSampler::advance() {
  if (Clock::now() < due()) return;
  state_->job.repeat([&] {
    state_->window.advance();
    return false;
  });
  state_->window.keep_last(state_->kept_instants);
}

void LiveSampler::reset() { state_->window = OpenWindow(state_->job, state_->plan); }

bool LiveSampler::has_ended() const { return state_->job.has_ended(); }

Recording LiveSampler::recording() { return make_recording(state_->window.contents(), state_->symbolizer); }

}  // namespace stackshot
