"""Shows our threads to threadpoolctl, which has no entry points. Importing this registers them."""

import threadpoolctl

from ._settings import get_num_threads, set_num_threads
from ._version import __version__


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "armnn_py"
    filename_prefixes = ("_armnn_kernels",)

    def get_num_threads(self) -> int:
        return get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        set_num_threads(max(num_threads, 1))

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(Controller)
