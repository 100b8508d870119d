/* Two threads move money between two accounts, in opposite directions. */
#include <pthread.h>
#include <sys/prctl.h>

struct account {
  pthread_mutex_t lock;
  long balance;
};

static struct account savings = {PTHREAD_MUTEX_INITIALIZER}, current = {PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t bad_luck;

static void transfer(struct account* from, struct account* to) {
  pthread_mutex_lock(&from->lock);
  pthread_barrier_wait(&bad_luck);
  pthread_mutex_lock(&to->lock);
  --from->balance;
  ++to->balance;
  pthread_mutex_unlock(&to->lock);
  pthread_mutex_unlock(&from->lock);
}

static void* save(void* unused) {
  transfer(&current, &savings);
  return unused;
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* Lets stackshot attach on Ubuntu too. */
  pthread_barrier_init(&bad_luck, NULL, 2);
  pthread_t saver;
  pthread_create(&saver, NULL, save, NULL);
  transfer(&savings, &current);
  pthread_join(saver, NULL);
}
