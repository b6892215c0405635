"""The options that every build uses."""

import os
import sysconfig

HAS_LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
IS_DEBUG_BUILD = "-O0" in os.environ.get("CFLAGS", "").split()
COMPILE_FLAGS = [
    "-O0" if IS_DEBUG_BUILD else "-O3",  # CFLAGS would replace Python's own
    *([] if "CFLAGS" in os.environ else ["-g0"]),  # Python's -g takes half as long again
    "-fno-fast-math",  # whatever CFLAGS says
    "-ffp-contract=off",  # every step rounds on its own unless it asks for an FMA
    "-fno-math-errno",
    "-fvisibility=hidden",
]
