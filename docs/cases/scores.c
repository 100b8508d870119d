/* A Redis module with one command: SCORES.BEST gives the highest of 500 scores. */
#include <stdlib.h>
#include <string.h>

enum { kScores = 500 };
static long long scores[kScores];
static int (*reply)(void*, long long);

static int descending(const void* a, const void* b) {
  return (*(const long long*)a < *(const long long*)b) - (*(const long long*)a > *(const long long*)b);
}

static long long highest(void) {
  long long best = scores[0];
  for (int i = 1; i < kScores; ++i) best = scores[i] > best ? scores[i] : best;
  return best;
}

static int best_command(void* context, void** arguments, int count) {
  long long sorted[kScores];
  memcpy(sorted, scores, sizeof scores);
  qsort(sorted, kScores, sizeof *sorted, descending);
  return reply(context, sorted[0]);
}

int RedisModule_OnLoad(void* context) {
  int (*get)(const char*, void*) = *(void**)context;
  void (*name)(void*, const char*, int, int);
  int (*create)(void*, const char*, void*, const char*, int, int, int);
  get("RedisModule_SetModuleAttribs", &name);
  get("RedisModule_CreateCommand", &create);
  get("RedisModule_ReplyWithLongLong", &reply);
  name(context, "scores", 1, 1);
  for (int i = 0; i < kScores; ++i) scores[i] = rand();
  return create(context, "scores.best", best_command, "readonly", 0, 0, 0);
}
