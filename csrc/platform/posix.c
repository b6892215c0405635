// system.h on Linux, macOS and any other POSIX system.
#ifndef _WIN32
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include "../armnn.h"
#include "memory.h"

#if defined(__linux__) && !defined(MADV_FREE)
#define MADV_FREE 8 // old headers lack it, though the kernel that runs this may not
#endif

void init_monitor(monitor *m) {
  pthread_mutex_init(&m->lock, NULL);
  pthread_cond_init(&m->condition, NULL);
}

void enter_monitor(monitor *m) { pthread_mutex_lock(&m->lock); }
void leave_monitor(monitor *m) { pthread_mutex_unlock(&m->lock); }
void wait_in_monitor(monitor *m) { pthread_cond_wait(&m->condition, &m->lock); }
void signal_monitor(monitor *m) { pthread_cond_signal(&m->condition); }

static void *run_thread(void *self) {
  thread *t = self;
  t->run(t->argument);
  return NULL;
}

bool start_thread(thread *t, size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  // The thread inherits this mask, which leaves signals to Python's threads.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool is_started = pthread_create(&t->handle, &attributes, run_thread, t) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return is_started;
}

void yield_cpu(void) { sched_yield(); }
void call_in_forked_children(void (*function)(void)) { pthread_atfork(NULL, NULL, function); }
int count_cpus(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void *allocate_aligned(size_t bytes) {
  void *memory;
  return posix_memalign(&memory, CACHE_LINE, bytes) ? NULL : memory;
}

void free_aligned(void *memory) { free(memory); }

static pthread_key_t released_at_end;
static bool has_key; // a process has only so many

__attribute__((constructor)) static void create_key(void) {
  has_key = pthread_key_create(&released_at_end, release_own_memory) == 0;
}

void release_when_thread_ends(void *memory) {
  if (has_key)
    pthread_setspecific(released_at_end, memory);
}

void *ann_map_block(size_t bytes) {
  void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (block == MAP_FAILED)
    return NULL;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

// This fails on locked memory, which can still be used again.
void ann_offer_block(void *block, size_t bytes) { madvise(block, bytes, MADV_FREE); }
void ann_unmap_block(void *block, size_t bytes) { munmap(block, bytes); }
#endif
