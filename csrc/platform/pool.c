// The thread pool. It serves one caller at a time; others run their loops themselves.
//
// A caller opens seats and starts work at once. Workers take seats as they wake. When the work runs
// out the caller closes the seats that are left, so it never waits for a thread that slept on.
#include <stdatomic.h>
#include "affinity.h"
#include "float_mode.h"
#include "memory.h"
#include "pool.h"
#include "sizes.h"

// Unlike a caller, a worker keeps its own memory on its stack. A sanitizer takes most of a megabyte
// more.
enum { STACK_BYTES = 2 << 20 };

// A thread's own stretch of the loop, which is likely still in its cache from the last call.
typedef struct {
  _Alignas(128) atomic_size_t next;
  size_t end;
  ann_result result; // its thread's earliest failure, in any share
} share;

typedef struct {
  thread thread;
  monitor monitor;
  atomic_bool is_asleep;
  saved_affinity affinity;
} sleeper;

static struct {
  _Alignas(128) atomic_int seats;
  _Alignas(128) atomic_int finished;
  atomic_int asleep;
  atomic_int started; // threads that have taken a piece of a forced loop
  bool is_forced;
  atomic_bool is_busy;
  int workers, threads;
  loop items;
  share shares[ANN_MAX_THREADS];
  sleeper sleepers[ANN_MAX_THREADS];
} pool;

static atomic_int most_threads_that_shared;

int ann_threads_that_shared(void) { return atomic_exchange(&most_threads_that_shared, 0); }

static void wait_for_all_to_start(void) {
  pool.started++;
  while (pool.started < pool.threads)
    yield_cpu();
}

// Returns how many items it did.
static size_t work_through_shares(int worker) {
  const loop *items = &pool.items;
  size_t done = 0;
  bool waits = pool.is_forced;
  ann_result *earliest = &pool.shares[worker].result;
  for (int i = 0; i < pool.threads; i++) {
    share *from = &pool.shares[(worker + i) % pool.threads];
    for (size_t begin; (begin = atomic_fetch_add(&from->next, items->grain)) < from->end;) {
      if (waits)
        wait_for_all_to_start();
      waits = false;
      size_t end = min_size(begin + items->grain, from->end);
      ann_result result = items->work(items->context, worker, begin, end);
      if (result)
        *earliest = earlier(*earliest, result);
      done += end - begin;
    }
  }
  return done;
}

static void sleep_until_needed(sleeper *self) {
  enter_monitor(&self->monitor);
  self->is_asleep = true;
  pool.asleep++;
  while (self->is_asleep && pool.seats == 0)
    wait_in_monitor(&self->monitor);
  if (atomic_exchange(&self->is_asleep, false))
    pool.asleep--;
  let_back(&self->affinity);
  leave_monitor(&self->monitor);
}

// Linux often queues a woken thread behind its waker, though another CPU is idle. In a virtual
// machine it nearly always does. So each is kept away until it runs.
// A worker that is not yet counted as asleep will still see the seats.
static void wake_workers(int wanted) {
  for (int i = 0; i < pool.workers && pool.workers - pool.asleep < wanted; i++) {
    sleeper *worker = &pool.sleepers[i];
    if (!worker->is_asleep)
      continue;
    enter_monitor(&worker->monitor);
    if (atomic_exchange(&worker->is_asleep, false)) {
      pool.asleep--;
      keep_away_from_caller(worker->thread.handle, &worker->affinity);
    }
    leave_monitor(&worker->monitor);
    signal_monitor(&worker->monitor);
  }
}

static int take_seat(sleeper *self) {
  int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
  for (;;) {
    int seat = pool.seats;
    if (seat > 0 && atomic_compare_exchange_weak(&pool.seats, &seat, seat - 1))
      return seat;
    if (nanoseconds() < deadline)
      continue;
    sleep_until_needed(self);
    deadline = nanoseconds() + SPIN_NANOSECONDS;
  }
}

static void serve(void *self) {
  thread_memory memory;
  own_memory = &memory;
  enter_ieee_mode();
  for (;;) {
    work_through_shares(take_seat(self));
    pool.finished++;
  }
}

// A thread that cannot start is tried again on the next call; its share is done by the others.
static void start_workers(int count) {
  for (; pool.workers < count; pool.workers++) {
    sleeper *worker = &pool.sleepers[pool.workers];
    init_monitor(&worker->monitor);
    worker->is_asleep = false;
    worker->affinity.is_kept_away = false;
    worker->thread = (thread){.run = serve, .argument = worker};
    if (!start_thread(&worker->thread, STACK_BYTES))
      break;
    unpin(worker->thread.handle);
  }
}

// Only the forking thread lives on in a child, and it was not inside the pool.
static void forget_workers(void) {
  pool.seats = 0;
  pool.asleep = 0;
  pool.workers = 0;
  pool.is_busy = false;
}

__attribute__((constructor)) static void watch_forks(void) {
  call_in_forked_children(forget_workers);
}

outcome run_in_pool(int threads, bool is_forced, const loop *items) {
  size_t count = items->end - items->begin;
  size_t pieces = divide_up(count, items->grain);
  threads = min_size(threads, pieces);
  if (threads == 1 || atomic_exchange(&pool.is_busy, true))
    return (outcome){items->work(items->context, 0, items->begin, items->end), count};
  for (int i = 0; i < threads; i++) {
    pool.shares[i].next = items->begin + pieces * i / threads * items->grain;
    pool.shares[i].end = items->begin + min_size(pieces * (i + 1) / threads * items->grain, count);
    pool.shares[i].result = ANN_OK;
  }
  pool.threads = threads;
  pool.items = *items;
  pool.finished = 0;
  pool.is_forced = is_forced;
  if (is_forced)
    pool.started = 0;

  int helpers = threads - 1;
  if (pool.workers < helpers)
    start_workers(helpers);
  pool.seats = helpers;
  wake_workers(helpers);

  size_t items_by_caller = work_through_shares(0);
  int seated = helpers - atomic_exchange(&pool.seats, 0);
  for (int64_t deadline = nanoseconds() + SPIN_NANOSECONDS; pool.finished < seated;)
    if (nanoseconds() > deadline)
      yield_cpu();
  if (is_forced && pool.started > most_threads_that_shared)
    most_threads_that_shared = pool.started;
  outcome done = {ANN_OK, items_by_caller};
  for (int i = 0; i < threads; i++)
    done.result = earlier(done.result, pool.shares[i].result);
  pool.is_busy = false;
  return done;
}
