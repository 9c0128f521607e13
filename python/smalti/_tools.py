"""The commands of the wheel, each of which becomes the tool of its name."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    tool = Path(__file__).parent / "bin" / Path(sys.argv[0]).name
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(tool, [tool, *sys.argv[1:]])
