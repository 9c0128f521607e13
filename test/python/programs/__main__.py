"""Runs random programs on each device, and compares their results with the reference."""

import argparse
import os
import sys
import time
from pathlib import Path

# Each worker has a core, so idle threads must not spin. Workers inherit this.
os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}

from .campaign import Campaign
from .generate import STEP_NAMES, generate


def parse_seeds(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def main():
    parser = argparse.ArgumentParser("python -m programs", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=parse_seeds, default=range(1000), help="one, or FIRST:END")
    add("--seconds", type=float, default=float("inf"), help="start no program after this time")
    add("--devices", nargs="+", default=["cpu", "vulkan"])
    add("--workers", type=int, default=len(os.sched_getaffinity(0)), help="processes")
    add("--steps", nargs="+", default=(), choices=STEP_NAMES, metavar="STEP", help="%(choices)s")
    add("--patience", type=float, default=60, help="seconds after which a program has hung")
    add("--shrink", type=int, default=3, help="how many failures of each kind to shrink and print")
    add("--out", type=Path, default=Path("build/programs"), help="the folder for repros")
    add("--print", action="store_true", help="print the programs instead")
    flags = parser.parse_args()
    if flags.print:
        for seed in flags.seeds:
            print(f"// Seed {seed}\n{generate(seed, flags.steps).source}")
        return 0

    start = time.monotonic()
    campaign = Campaign(
        flags.seeds,
        flags.devices,
        flags.out,
        steps=tuple(flags.steps),
        workers=flags.workers,
        seconds=flags.seconds,
        patience=flags.patience,
        most_shrunk=flags.shrink,
        report=lambda text: print(text, flush=True),
    ).run()
    print(campaign.summary())
    cores = os.times().children_user + os.times().children_system
    print(f"{time.monotonic() - start:.0f} s, and {cores:.0f} core-seconds")
    return int(bool(campaign.failures))


sys.exit(main())
