"""The commands of the wheel, each of which becomes the tool of its name.

This is outside the package, so that a command does not wait for NumPy to load.
"""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    tool = str(Path(__file__).parent / "smalti" / "bin" / Path(sys.argv[0]).name)
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(tool, [tool, *sys.argv[1:]])
