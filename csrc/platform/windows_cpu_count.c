// count_cpus on Windows, where the CPUs are divided into processor groups of at most 64.
#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#include "system.h"

// An affinity mask covers one group. From Windows 11 and Server 2022, a process spans every group
// by default, and its mask is that of its primary group. Earlier versions keep a process in one
// group by default, and return a mask of 0 if it has threads in several.
int count_cpus(void) {
  DWORD_PTR process_mask = 0;
  DWORD_PTR system_mask = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process_mask, &system_mask);
  if (process_mask != system_mask)
    return __builtin_popcountll(process_mask);
  USHORT groups[64];
  USHORT group_count = sizeof groups / sizeof *groups;
  if (!GetProcessGroupAffinity(GetCurrentProcess(), &group_count, groups))
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  int cpu_count = 0;
  for (int i = 0; i < group_count; i++)
    cpu_count += GetActiveProcessorCount(groups[i]);
  return cpu_count;
}
#endif
