"""Runs the libFuzzer targets in turn, each from its seeds and what it has found before."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from seeds import SEEDS

FLAGS = ["-print_final_stats=1", "-print_funcs=0", "-timeout=60", "-max_len=4096"]


def read_cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def fuzz(name, folder, seconds, runs):
    """A fault ends this program, with the fuzzer's report."""
    corpus, log = folder / "corpus", folder / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    command = [f"smalti-fuzz-{name}", *FLAGS, f"-artifact_prefix={folder}/", corpus]
    command += [f"-runs={runs}", "-seed=1"] if runs else []

    spent = 0
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as fuzzer:
        # libFuzzer's own limit is by the clock, which runs ahead on a busy machine.
        while fuzzer.poll() is None:
            if (spent := read_cpu_seconds(fuzzer)) >= seconds:
                fuzzer.send_signal(signal.SIGUSR1)
            time.sleep(0.1)
    report = log.read_text(errors="replace")
    if fuzzer.returncode != 0:
        sys.exit(re.sub(r"(?m)^#\d+\t.*\n", "", report))
    tried = re.search(r"number_of_executed_units: (\d+)", report)[1]
    print(f"{name}: no fault in {tried} inputs and {spent:.0f} s of CPU time", flush=True)


def main():
    build = Path(shutil.which("smalti-compile")).parents[1]
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=600, help="CPU time for each target")
    parser.add_argument("--runs", type=int, help="stop after this many inputs, the same each time")
    parser.add_argument(
        "--folder", type=Path, default=build / "fuzz", help="for the inputs that it keeps"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(SEEDS):
        parser.error(f"there is no target named {', '.join(sorted(unknown))}")
    for name in arguments.targets or SEEDS:
        fuzz(name, arguments.folder / name, arguments.seconds, arguments.runs)


if __name__ == "__main__":
    main()
