"""How each system compiles the extension. setup.py gives `BuildExtension` to setuptools."""

import copy
import importlib.util
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import LinkError, PlatformError

from .parallel_build import TranslationUnit, compile_units

PLATFORM = sysconfig.get_platform()  # a cross build sets _PYTHON_HOST_PLATFORM
ZIG_TARGETS = {
    "win-amd64": "x86_64-windows-gnu",
    "win-arm64": "aarch64-windows-gnu",
    "win32": "x86-windows-gnu",
}
GUARD = "csrc/platform/build_guard.c"
# Fast-math in CFLAGS would link in code that makes the whole process flush subnormals.
NO_FAST_MATH_STARTUP = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]


def split_variable(name: str) -> list[str]:
    """Backslashes in paths become slashes, or shlex would take them for escapes."""
    return shlex.split(os.environ.get(name, "").replace("\\", "/"))


def check_compiler(command: list[str]) -> None:
    try:
        with tempfile.TemporaryDirectory() as directory:
            arguments = [*command, "-c", GUARD, "-o", f"{directory}/guard.o"]
            process = subprocess.run(arguments, capture_output=True, errors="replace")
    except OSError as error:
        raise PlatformError(f"cannot run {command[0]}. Install GCC or Clang, or set CC.") from error
    if process.returncode:
        raise PlatformError(f"{command[0]} cannot build armnn_py:\n{process.stderr}")


def find_windows_compiler() -> list[str]:
    if command := split_variable("CC"):
        return command
    if not importlib.util.find_spec("ziglang"):
        raise PlatformError(
            "Microsoft's compiler cannot build armnn_py. Clang can: pip install ziglang"
        )
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", ZIG_TARGETS[PLATFORM]]
    return [*zig, "-fno-sanitize=undefined"]  # which Zig adds to a debug build


class BuildExtension(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        if self.editable_mode:  # setuptools would discard the objects after each install
            self.build_temp = f"build/editable.{sysconfig.get_config_var('SOABI')}"

    def get_ext_filename(self, fullname: str) -> str:
        """On 3.15, setuptools adds the platform to the abi3 suffix, which 3.14 does not import."""
        filename = super().get_ext_filename(fullname)
        stem, abi3_marker, _ = filename.partition(".abi3")
        if not abi3_marker:
            return filename
        return stem + (".pyd" if PLATFORM in ZIG_TARGETS else ".abi3.so")

    def build_extension(self, extension: Extension) -> None:
        if PLATFORM in ZIG_TARGETS:
            self.build_for_windows(extension)
        else:
            self.build_for_posix(extension)

    def compile_objects(self, extension: Extension, compiler: list[str]) -> list[str]:
        command = compiler + extension.extra_compile_args
        check_compiler(command)
        # pip installs NumPy in a new directory for each build. Only the units that use Python's
        # API get that path, so the commands of all others stay the same.
        macros = [*extension.define_macros, *self.compiler.macros]
        python_command = [
            *command,
            *(f"-D{name}={value or ''}" for name, value in macros),
            *(f"-I{directory}" for directory in extension.include_dirs + self.include_dirs),
        ]
        build_directory = Path(self.build_temp)
        cffi_source, *sources = map(Path, extension.sources)
        units = [
            TranslationUnit(
                source,
                build_directory / source.with_suffix(".o"),
                python_command if source.parent.name == "python" else command,
            )
            for source in sources
        ]
        units.append(TranslationUnit(cffi_source, cffi_source.with_suffix(".o"), python_command))
        # For a universal build on macOS, Clang reports only the headers of the last architecture.
        common_headers = sorted(Path("csrc").rglob("*.h")) if command.count("-arch") > 1 else []
        compile_units(units, build_directory, list(map(str, common_headers)))
        return sorted(str(unit.object_path) for unit in units)

    def build_for_posix(self, extension: Extension) -> None:
        compiler = [*self.compiler.compiler_so, "-pthread"]
        if sysconfig.get_config_var("HOST_GNU_TYPE").startswith(("i386", "i486", "i586", "i686")):
            compiler += ["-msse2", "-mfpmath=sse"]  # x87 rounds twice
        link_step = copy.copy(extension)
        link_step.sources = []
        link_step.extra_objects = self.compile_objects(extension, compiler)
        link_step.extra_link_args = ["-pthread", "-lm", *NO_FAST_MATH_STARTUP]
        if PLATFORM.startswith("linux"):
            link_step.extra_link_args += ["-ldl"]
        self.force = self.compiler.force = True  # timestamps do not show a change of LDFLAGS
        super().build_extension(link_step)

    def build_for_windows(self, extension: Extension) -> None:
        """Links directly, since setuptools can drive only Microsoft's compiler and GCC there."""
        compiler = find_windows_compiler() + split_variable("CFLAGS")
        python = "python3" if extension.py_limited_api else "python{}{}t".format(*sys.version_info)
        library = Path(self.get_ext_fullpath(extension.name))
        linker_output = Path(self.build_temp, library.name)  # the linker adds files beside it
        command = [
            *compiler,
            *extension.extra_compile_args,
            *self.compile_objects(extension, compiler),
            *split_variable("LDFLAGS"),
            *(f"-L{directory}" for directory in self.library_dirs),
            *("-shared", "-s", f"-l{python}", "-o", str(linker_output)),
        ]
        if subprocess.run(command).returncode:
            raise LinkError(f"linking failed: {shlex.join(command)}")
        self.mkpath(str(library.parent))
        self.copy_file(str(linker_output), str(library))
