// What this library asks of an operating system. posix.c and windows*.c each provide all of it, and
// the blocks of memory that armnn.h declares.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A monitor is a lock, and a condition that its holder can wait for.
#ifdef _WIN32
typedef void *thread_handle;
typedef struct {
  void *lock, *condition; // an SRWLOCK and a CONDITION_VARIABLE, without windows.h's macros
} monitor;
#else
#include <pthread.h>
typedef pthread_t thread_handle;
typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t condition;
} monitor;
#endif

void init_monitor(monitor *m);
void enter_monitor(monitor *m);
void leave_monitor(monitor *m);
void wait_in_monitor(monitor *m); // may also return for no reason
void signal_monitor(monitor *m);

// A thread that never ends, and takes no signals.
typedef struct {
  void (*run)(void *argument);
  void *argument;
  thread_handle handle;
} thread;

bool start_thread(thread *t, size_t stack_bytes);
void yield_cpu(void);
void call_in_forked_children(void (*function)(void));
int count_cpus(void);

// On a clock that never goes back.
int64_t nanoseconds(void);

// Aligned to a cache line, or null if there is no memory.
void *allocate_aligned(size_t bytes);
void free_aligned(void *memory);
// Gives the memory to `release_own_memory` when the calling thread ends.
void release_when_thread_ends(void *memory);
