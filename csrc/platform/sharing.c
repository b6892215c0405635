// How many threads a loop gets follows from how long it would take alone, so the same rule suits a
// slow core and a fast one. That time comes from the last loop like it, or else from its own first
// pieces.
#include <stdatomic.h>
#include "sharing.h"
#include "sizes.h"
#include "system.h"

// Work for each thread, in nanoseconds, that repays: waking a worker; moving data between the
// cores' caches; and only handing work over, when the data is where the last call left it.
enum { WORTH_WAKING = 50000, WORTH_MOVING = 8000, WORTH_HANDING_OVER = 2000 };

// Less than this is not worth a thread on any core, nor a look at the clock.
enum { LEAST_BYTES_EACH = 64 << 10 };

// Few large pieces stream best; several a thread let one that wakes late still help.
enum { PIECE_NANOSECONDS = 4000, MOST_PIECES_EACH = 16 };

static atomic_int thread_limit = 1;
static atomic_bool forces_sharing;

int ann_get_num_threads(void) { return thread_limit; }
void ann_set_num_threads(int count) { thread_limit = count; }
void ann_force_sharing(bool forces) { forces_sharing = forces; }

int threads_for(size_t bytes) {
  size_t limit = thread_limit;
  return forces_sharing ? limit : max_size(1, min_size(bytes / LEAST_BYTES_EACH, limit));
}

typedef struct {
  task *work;
  size_t bytes;
  double nanoseconds; // for all of it, on one thread
} pace;

enum { PACE_BITS = 5 };

// What a thread's last loops were like.
typedef struct {
  int64_t end, duration;
  size_t stayed_awake, stayed_in_cache; // loops in a row
  pace paces[1 << PACE_BITS];
} history;

static int64_t least_share(history *past, int64_t now) {
  enum { STREAK = 4 };
  int64_t gap = now - past->end;
  past->stayed_awake = gap < SPIN_NANOSECONDS ? past->stayed_awake + 1 : 0;
  past->stayed_in_cache = gap < past->duration ? past->stayed_in_cache + 1 : 0;
  return past->stayed_awake < STREAK      ? WORTH_WAKING
         : past->stayed_in_cache < STREAK ? WORTH_MOVING
                                          : WORTH_HANDING_OVER;
}

// Takes two small pieces off the loop, and times the second: the first meets cold caches.
static ann_result probe(loop *rest, pace *found) {
  size_t piece = divide_up(rest->end / rest->grain, 128) * rest->grain;
  ann_result result = rest->work(rest->context, 0, 0, piece);
  int64_t start = nanoseconds();
  result = result ? result : rest->work(rest->context, 0, piece, 2 * piece);
  found->nanoseconds = (double)(nanoseconds() - start) / piece * rest->end;
  rest->begin = 2 * piece;
  return result;
}

// A loop of a few large items has none to spare for a probe. Its first run assumes a slow core.
static ann_result learn_pace(loop *rest, size_t bytes, pace *found) {
  enum { GRAINS_TO_PROBE = 16, SLOW_BYTES_A_NANOSECOND = 4 };
  *found = (pace){rest->work, bytes, (double)bytes / SLOW_BYTES_A_NANOSECOND};
  return rest->end >= GRAINS_TO_PROBE * rest->grain ? probe(rest, found) : ANN_OK;
}

static ann_result run_timed(int most_threads, size_t bytes, loop rest) {
  static _Thread_local history own_history;
  history *past = &own_history;
  int64_t start = nanoseconds();
  int64_t share = least_share(past, start);
  uint64_t hash = (bytes + (uintptr_t)rest.work) * UINT64_C(0x9E3779B97F4A7C15);
  pace *known = &past->paces[hash >> (64 - PACE_BITS)];
  if (known->work != rest.work || known->bytes != bytes) {
    ann_result result = learn_pace(&rest, bytes, known);
    if (result)
      return result;
    start = nanoseconds();
  }

  size_t items = rest.end - rest.begin;
  uint64_t alone = known->nanoseconds * items / rest.end;
  size_t threads = max_size(1, min_size(alone / share, most_threads));
  size_t pieces_each = max_size(1, min_size(alone / threads / PIECE_NANOSECONDS, MOST_PIECES_EACH));
  rest.grain *= divide_up(divide_up(items, rest.grain), threads * pieces_each);
  outcome done = run_in_pool(threads, false, &rest);

  past->end = nanoseconds();
  past->duration = past->end - start;
  if (done.items_by_caller)
    known->nanoseconds = (double)past->duration / done.items_by_caller * rest.end;
  return done.result;
}

ann_result parallel_for(int threads, size_t bytes, size_t count, size_t grain, task *work,
                        const void *context) {
  if (threads == 1)
    return work(context, 0, 0, count);
  loop whole = {.end = count, .grain = grain, .work = work, .context = context};
  if (!forces_sharing)
    return run_timed(threads, bytes, whole);
  whole.grain = max_size(1, count / threads / MOST_PIECES_EACH);
  return run_in_pool(threads, true, &whole).result;
}
