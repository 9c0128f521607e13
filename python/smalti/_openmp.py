"""Loads the interpreter's own OpenMP library, before the runtime finds the system's.

In a conda environment the name may stand for LLVM's library, which PyTorch then uses. With both
loaded, each pool's workers spin through the other's work, and every call stalls for milliseconds.
"""

import contextlib
import ctypes

# The runtime may still find one by its own search path.
with contextlib.suppress(OSError):
    ctypes.CDLL("libgomp.so.1")
