"""How loops are compiled: on first use, kept on disk, and run without Python's lock."""

import logging

from numba import njit
from numba.core import event

# Unless it is inlined, a call may reach either of two copies that round differently, by whether
# the kernel was just compiled or came from the cache. A seed would then give two suites.
_OPTIONS = {"cache": True, "fastmath": True, "error_model": "numpy", "forceinline": True}
kernel = njit(nogil=True, **_OPTIONS)
inlined = njit(inline="always")


class _Notice(event.Listener):
    given = False

    def on_start(self, happening: event.Event) -> None:
        if not self.given and happening.data["dispatcher"].__module__.startswith("gm_pipelines"):
            self.given = True
            logging.getLogger("gm_pipelines").info("Compiling for this machine, this once.")

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
