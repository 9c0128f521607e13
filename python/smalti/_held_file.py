"""A file that is held open instead of in memory."""

import os
import weakref
from pathlib import Path

from smalti._native import Error


class HeldFile:
    """Keeps a file's contents within reach, even once it is removed or another takes its name."""

    def __init__(self, name: str, descriptor: int) -> None:
        own = os.dup(descriptor)
        weakref.finalize(self, os.close, own)
        self.path = f"/proc/self/fd/{own}"
        self._name = name
        self._version = self._get_version()

    def _get_version(self) -> tuple[int, int]:
        status = Path(self.path).stat()
        return status.st_size, status.st_mtime_ns

    def __bytes__(self) -> bytes:
        contents = Path(self.path).read_bytes()
        if self._get_version() != self._version:
            raise Error(f"{self._name} has been overwritten since it was loaded")
        return contents
