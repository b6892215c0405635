// The CPU quota of a container, which Linux keeps in the files of its control groups.
#define _GNU_SOURCE
#include "../armnn.h"

#ifdef __linux__
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A mounted cgroup hierarchy that can limit CPU time.
typedef struct {
  const char *root; // the argument of ann_cpu_quota
  char *mount_point;
  char *top_group; // the group that appears at mount_point
  bool is_version_2;
} cgroup_mount;

static FILE *open_file(const char *root, const char *mount, const char *group, const char *name) {
  char path[PATH_MAX];
  int length = snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, name);
  return length < PATH_MAX ? fopen(path, "re") : NULL;
}

// Reads up to two numbers. An output is unchanged if its number is missing.
static void read_numbers(const cgroup_mount *mount, const char *group, const char *name,
                         double *first, double *second) {
  FILE *file = open_file(mount->root, mount->mount_point, group, name);
  if (!file)
    return;
  int count = fscanf(file, "%lf %lf", first, second);
  (void)count;
  fclose(file);
}

// A group with no limit has the quota "max" in version 2, and -1 in version 1.
static int read_group_quota(const cgroup_mount *mount, const char *group) {
  double quota = 0;
  double period = 0;
  double unused;
  if (mount->is_version_2) {
    read_numbers(mount, group, "cpu.max", &quota, &period);
  } else {
    read_numbers(mount, group, "cpu.cfs_quota_us", &quota, &unused);
    read_numbers(mount, group, "cpu.cfs_period_us", &period, &unused);
  }
  if (quota <= 0 || period <= 0 || quota / period > INT_MAX)
    return 0;
  return quota < period ? 1 : quota / period;
}

// 0 means no limit.
static int min_quota(int a, int b) { return !a || (b && b < a) ? b : a; }

static bool lists_cpu(char *controllers) {
  while (controllers)
    if (!strcmp(strsep(&controllers, ",\n"), "cpu"))
      return true;
  return false;
}

// The least quota of `group` and its ancestors, as far as the mount shows them.
static int read_inherited_quota(const cgroup_mount *mount, char *group) {
  size_t length = strlen(mount->top_group);
  if (!strncmp(group, mount->top_group, length) && (!group[length] || group[length] == '/'))
    group += length;
  int quota = read_group_quota(mount, group);
  for (char *slash; (slash = strrchr(group, '/'));) {
    *slash = '\0';
    quota = min_quota(quota, read_group_quota(mount, group));
  }
  return quota;
}

// A line of /proc/self/cgroup is "id:controllers:/group", with no controllers in version 2.
static int read_mount_quota(const cgroup_mount *mount) {
  FILE *groups = open_file(mount->root, "/proc", "/self", "cgroup");
  if (!groups)
    return 0;
  int quota = 0;
  char *line = NULL;
  for (size_t size = 0; getline(&line, &size, groups) > 0;) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    char *group = strsep(&rest, "\n");
    if (group && (mount->is_version_2 ? !*controllers : lists_cpu(controllers)))
      quota = read_inherited_quota(mount, group);
  }
  free(line);
  fclose(groups);
  return quota;
}

// mountinfo writes whitespace and backslashes in a path as \ooo, in octal.
static char *unescape_path(char *path) {
  for (char *escape = path; (escape = strchr(escape, '\\')); escape++)
    if (strspn(escape + 1, "01234567") >= 3) {
      *escape = (escape[1] - '0') << 6 | (escape[2] - '0') << 3 | (escape[3] - '0');
      memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
    }
  return path;
}

// A line of /proc/self/mountinfo is "id parent device top_group mount_point ... - type source
// options". In version 1, the options list the controllers.
static bool parse_mount(char *line, cgroup_mount *mount) {
  char *filesystem = strstr(line, " - ");
  if (!filesystem)
    return false;
  mount->is_version_2 = !strncmp(filesystem, " - cgroup2 ", 11);
  bool is_version_1 = !strncmp(filesystem, " - cgroup ", 10);
  if (!mount->is_version_2 && !(is_version_1 && lists_cpu(strrchr(filesystem, ' ') + 1)))
    return false;
  char *fields[5];
  for (int i = 0; i < 5; i++)
    if (!(fields[i] = strsep(&line, " ")))
      return false;
  mount->top_group = unescape_path(fields[3]);
  mount->mount_point = unescape_path(fields[4]);
  return true;
}

int ann_cpu_quota(const char *root) {
  FILE *mounts = open_file(root, "/proc", "/self", "mountinfo");
  if (!mounts)
    return 0;
  int quota = 0;
  cgroup_mount mount = {.root = root};
  char *line = NULL;
  for (size_t size = 0; getline(&line, &size, mounts) > 0;)
    if (parse_mount(line, &mount))
      quota = min_quota(quota, read_mount_quota(&mount));
  free(line);
  fclose(mounts);
  return quota;
}
#else
int ann_cpu_quota(const char *root) {
  (void)root;
  return 0;
}
#endif
