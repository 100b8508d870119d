// A span that lasts for enough samples, however busy the machine is. Each stop counts as a voluntary switch.

#pragma once

#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { kStops = 50, kMostTicks = 500 };

static volatile sig_atomic_t is_over;
static long stops_at_start, ticks;

static long stops(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

// To ask in the loop itself would draw the samples to that call.
static void tick(int number) { is_over = ++ticks > kMostTicks || stops() - stops_at_start > kStops ? number : 0; }

static void start_span(void) {
  const struct itimerval often = {{0, 5000}, {0, 5000}};
  stops_at_start = stops();
  ticks = is_over = 0;
  signal(SIGPROF, tick);
  setitimer(ITIMER_PROF, &often, NULL);
}
