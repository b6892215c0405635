#define _GNU_SOURCE
#include "../armnn.h"
#include "affinity.h"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static cpu_set_t allowed_cpus;

// GNU OpenMP pins the thread that loads it, but keeps the CPUs that it found as its places.
static void allow_places_of(void *openmp) {
  int (*count_places)(void) = dlsym(openmp, "omp_get_num_places");
  int (*count_in_place)(int) = dlsym(openmp, "omp_get_place_num_procs");
  void (*list_place)(int, int *) = dlsym(openmp, "omp_get_place_proc_ids");
  int (*count_usable)(void) = dlsym(openmp, "omp_get_num_procs");
  if (!count_places) // it is older than OpenMP 4.5
    return;
  // conda installs LLVM's under the same name. A question would start it, and it would then pin us.
  if (dlsym(openmp, "__kmpc_fork_call"))
    return;
  cpu_set_t found = {0};
  for (int place = 0; place < count_places(); place++) {
    int cpus[CPU_SETSIZE];
    int count = count_in_place(place);
    if (count > CPU_SETSIZE)
      return;
    list_place(place, cpus);
    for (int i = 0; i < count; i++)
      if (cpus[i] < CPU_SETSIZE)
        CPU_SET(cpus[i], &found);
  }
  if (CPU_COUNT(&found) <= count_usable()) // GOMP_CPU_AFFINITY may name CPUs that we never had
    CPU_OR(&allowed_cpus, &allowed_cpus, &found);
}

// Wheels bring their own copies, under names of their own.
typedef struct {
  int count;
  char *paths[16];
} openmp_copies;

static int note_if_openmp(struct dl_phdr_info *library, size_t size, void *found) {
  (void)size;
  openmp_copies *copies = found;
  if (strstr(library->dlpi_name, "/libgomp"))
    copies->paths[copies->count++] = strdup(library->dlpi_name);
  return copies->count == sizeof copies->paths / sizeof *copies->paths;
}

// The copies are opened afterwards, since the walk holds a lock of the loader's.
static void allow_openmp_cpus(void) {
  openmp_copies copies = {0};
  dl_iterate_phdr(note_if_openmp, &copies);
  for (int i = 0; i < copies.count; i++) {
    void *openmp = dlopen(copies.paths[i], RTLD_LAZY | RTLD_NOLOAD);
    if (openmp) {
      allow_places_of(openmp);
      dlclose(openmp);
    }
    free(copies.paths[i]);
  }
}

static void allow_cpus_of(pid_t task) {
  cpu_set_t cpus;
  if (sched_getaffinity(task, sizeof cpus, &cpus) == 0)
    CPU_OR(&allowed_cpus, &allowed_cpus, &cpus);
}

int ann_allow_process_cpus(void) {
  allow_cpus_of(getpid()); // the main thread
  allow_cpus_of(0);        // the calling one
  allow_openmp_cpus();
  int count = CPU_COUNT(&allowed_cpus);
  return count ? count : count_cpus(); // a set is too small for a machine of over 1,024
}

// A forked child often pins itself after the fork, so its CPUs are read when it starts a worker.
static bool is_forked_child;

static void mark_forked_child(void) { is_forked_child = true; }

__attribute__((constructor)) static void register_fork_handler(void) {
  call_in_forked_children(mark_forked_child);
}

void unpin(thread_handle worker) {
  if (is_forked_child) {
    CPU_ZERO(&allowed_cpus);
    allow_cpus_of(getpid());
    allow_cpus_of(0);
  }
  pthread_setaffinity_np(worker, sizeof allowed_cpus, &allowed_cpus);
}

_Static_assert(sizeof(cpu_set_t) <= sizeof (saved_affinity){0}.cpus, "a set of CPUs must fit");

void keep_away_from_caller(thread_handle worker, saved_affinity *saved) {
  cpu_set_t cpus;
  if (pthread_getaffinity_np(worker, sizeof cpus, &cpus))
    return;
  memcpy(saved->cpus, &cpus, sizeof cpus);
  CPU_CLR(sched_getcpu(), &cpus);
  saved->is_kept_away = pthread_setaffinity_np(worker, sizeof cpus, &cpus) == 0;
}

void let_back(saved_affinity *saved) {
  cpu_set_t cpus;
  memcpy(&cpus, saved->cpus, sizeof cpus);
  if (saved->is_kept_away)
    pthread_setaffinity_np(pthread_self(), sizeof cpus, &cpus);
  saved->is_kept_away = false;
}
#else
int ann_allow_process_cpus(void) { return count_cpus(); }
void unpin(thread_handle worker) { (void)worker; }
void keep_away_from_caller(thread_handle worker, saved_affinity *saved) {
  (void)worker;
  (void)saved;
}
void let_back(saved_affinity *saved) { (void)saved; }
#endif
