"""count_cpus for Windows, against a mock of the documented API. Wine has one processor group."""

import ctypes
import subprocess
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs cc")

# A machine with groups of 64, 48 and 16 CPUs. The process spans the first GROUP_COUNT.
MOCK_HEADER = """
typedef unsigned long long DWORD_PTR;
typedef unsigned short USHORT;
#define ALL_PROCESSOR_GROUPS 0xffff
#define GetCurrentProcess() 0
#define GetProcessAffinityMask(_, process, system) (*process = PROCESS_MASK, *system = SYSTEM_MASK)
#define GetActiveProcessorCount(group) (group == 0xffff ? 128 : (int[]){64, 48, 16}[group % 3])
static int GetProcessGroupAffinity(int process, USHORT *count, USHORT *groups) {
  for (*count = 0; *count < GROUP_COUNT; ++*count)
    groups[*count] = *count;
  return GROUP_COUNT > 0;
}
"""
FULL_MASK = 2**64 - 1


@pytest.mark.parametrize(
    ("process_mask", "system_mask", "group_count", "expected"),
    [
        pytest.param(FULL_MASK, FULL_MASK, 3, 128, id="Windows 11"),
        pytest.param(FULL_MASK, FULL_MASK, 1, 64, id="Windows 10"),
        pytest.param(0, 0, 2, 112, id="Windows 10, threads in two groups"),
        pytest.param(0b1101, FULL_MASK, 1, 3, id="restricted affinity"),
        pytest.param(FULL_MASK, FULL_MASK, 0, 128, id="group query fails"),
    ],
)
def test_count_cpus(tmp_path, process_mask, system_mask, group_count, expected):
    (tmp_path / "windows.h").write_text(MOCK_HEADER)
    macros = [f"-DPROCESS_MASK={process_mask}ull", f"-DSYSTEM_MASK={system_mask}ull"]
    macros += [f"-DGROUP_COUNT={group_count}", "-D_WIN32"]
    source, library = ROOT / "csrc/platform/windows_cpu_count.c", tmp_path / "count.so"
    command = ["cc", "-shared", "-fPIC", f"-I{tmp_path}", *macros, source, "-o", library]
    subprocess.run(command, check=True)
    assert ctypes.CDLL(library).count_cpus() == expected
