// system.h on Windows, except for count_cpus.
#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <process.h>
#include <windows.h>
#include "../armnn.h"
#include "memory.h"

_Static_assert(sizeof(monitor) == sizeof(SRWLOCK) + sizeof(CONDITION_VARIABLE), "a pointer each");

static SRWLOCK *lock_of(monitor *m) { return (SRWLOCK *)&m->lock; }
static CONDITION_VARIABLE *condition_of(monitor *m) { return (CONDITION_VARIABLE *)&m->condition; }

void init_monitor(monitor *m) {
  InitializeSRWLock(lock_of(m));
  InitializeConditionVariable(condition_of(m));
}

void enter_monitor(monitor *m) { AcquireSRWLockExclusive(lock_of(m)); }
void leave_monitor(monitor *m) { ReleaseSRWLockExclusive(lock_of(m)); }
void wait_in_monitor(monitor *m) {
  SleepConditionVariableSRW(condition_of(m), lock_of(m), INFINITE, 0);
}
void signal_monitor(monitor *m) { WakeConditionVariable(condition_of(m)); }

static unsigned WINAPI run_thread(void *self) {
  thread *t = self;
  t->run(t->argument);
  return 0;
}

bool start_thread(thread *t, size_t stack_bytes) {
  unsigned flags = STACK_SIZE_PARAM_IS_A_RESERVATION;
  t->handle = (HANDLE)_beginthreadex(NULL, stack_bytes, run_thread, t, flags, NULL);
  return t->handle;
}

void yield_cpu(void) { SwitchToThread(); }
void call_in_forked_children(void (*function)(void)) { (void)function; }

int64_t nanoseconds(void) {
  LARGE_INTEGER ticks;
  LARGE_INTEGER ticks_a_second;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&ticks_a_second);
  return ticks.QuadPart * (1e9 / ticks_a_second.QuadPart);
}

void *allocate_aligned(size_t bytes) { return _aligned_malloc(bytes, CACHE_LINE); }
void free_aligned(void *memory) { _aligned_free(memory); }

static DWORD released_at_end;

static void WINAPI release(void *memory) { release_own_memory(memory); }

__attribute__((constructor)) static void create_slot(void) { released_at_end = FlsAlloc(release); }

void release_when_thread_ends(void *memory) { FlsSetValue(released_at_end, memory); }

void *ann_map_block(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void ann_offer_block(void *block, size_t bytes) {
  VirtualAlloc(block, bytes, MEM_RESET, PAGE_READWRITE);
}

void ann_unmap_block(void *block, size_t bytes) {
  (void)bytes;
  VirtualFree(block, 0, MEM_RELEASE);
}
#endif
