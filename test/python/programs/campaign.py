"""Many seeds on several devices, with a repro for each failure."""

import functools
import re
import shlex
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .check import Outcome, check, interpret
from .generate import generate
from .sandbox import Lost, Sandbox
from .shrink import shrink

recall = functools.lru_cache(1)(generate)


def check_seed(seed, steps, device):
    return check(recall(seed, steps), device)


def attempt(sandbox, function, *arguments):
    try:
        return sandbox.call(function, *arguments)
    except Lost as error:
        return Outcome(str(error))


def summarize(fault):
    """What is the same in every failure of one kind."""
    line = fault.partition("\n")[0]
    if line.startswith("wrong: check failed"):
        return "wrong"
    return re.sub(r"<source>\S*|tensor<[^ ]*|\d+", "#", line)[:160]


def write_repro(folder, program, device, outcome):
    """Saves the program with its inputs, and returns the command that runs it."""
    folder.mkdir(parents=True, exist_ok=True)
    options = program.options_for(device)
    command = [
        "smalti-run",
        str(folder / "main.mlir"),
        f"--device={device}",
        "--check",
        "--explain",
    ]
    command += [f"--without={','.join(options.without)}"] * bool(options.without)
    command += [f"--config={options.config}"] * bool(options.config)
    command += [f"--threads={options.threads}"] * (device == "cpu")
    for index, array in enumerate(program.inputs(outcome.call)):
        np.save(folder / f"{index}.npy", array)
        command.append(f"--input={folder / f'{index}.npy'}")
    notes = [shlex.join(command), *outcome.fault.splitlines()]
    notes += ["The weights were not bound, which takes the Python API."] * (not options.binds)
    text = "".join(f"// {line}\n" for line in notes) + program.source
    (folder / "main.mlir").write_text(text)
    return text


@dataclass
class Campaign:
    seeds: range
    devices: list[str]
    folder: Path
    steps: tuple[str, ...] = ()
    workers: int = 1
    seconds: float = float("inf")
    patience: float = 120
    # How many failures of each kind are shrunk.
    most_shrunk: int = 3
    report: object = print

    programs: int = 0
    # For each kernel family, how many programs ran it.
    families: Counter = field(default_factory=Counter)
    # For each kind of failure, its seeds and devices.
    failures: dict[str, list] = field(default_factory=dict)

    def run(self):
        self.deadline, self.left = time.monotonic() + self.seconds, iter(self.seeds)
        self.lock = threading.Lock()
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                for worker in [pool.submit(self.work) for _ in range(self.workers)]:
                    worker.result()
            finally:
                self.deadline = 0
        return self

    def has_time(self):
        return time.monotonic() < self.deadline

    def work(self):
        with Sandbox(self.patience) as sandbox:
            while self.has_time() and (seed := next(self.left, None)) is not None:
                families, kinds = set(), set()
                for device in self.devices:
                    outcome = attempt(sandbox, check_seed, seed, self.steps, device)
                    families.update(outcome.families)
                    if outcome.fault:
                        self.record(sandbox, seed, device, outcome, kinds)
                with self.lock:
                    self.programs += 1
                    self.families.update(families)

    def record(self, sandbox, seed, device, outcome, kinds):
        program, kind = generate(seed, self.steps), summarize(outcome.fault)
        with self.lock:
            known = self.failures.setdefault(kind, [])
            known.append((seed, device))
            is_shrunk = len({seed for seed, _ in known}) <= self.most_shrunk
        # One repro serves every device that fails in the same way.
        if kind in kinds:
            return
        kinds.add(kind)

        def still_fails(candidate):
            nonlocal outcome
            own = attempt(sandbox, check, candidate, device) if self.has_time() else Outcome()
            is_same = summarize(own.fault) == kind
            outcome = own if is_same else outcome
            return is_same

        def values_of(candidate):
            try:
                return sandbox.call(interpret, candidate)
            except Lost:
                return None

        if is_shrunk and not kind.startswith("hung"):
            program = shrink(program, device, still_fails, values_of)
        repro = write_repro(self.folder / f"{seed}-{device}", program, device, outcome)
        if is_shrunk:
            self.report(f"Seed {seed} on {device}:\n{repro}")

    def summary(self):
        lines = [f"{self.programs} programs on {', '.join(self.devices)}; those with each family:"]
        lines += [f"{count:8} {family}" for family, count in self.families.most_common()]
        lines.append(f"{sum(map(len, self.failures.values()))} failures")
        for kind, cases in self.failures.items():
            first = " ".join(f"{seed}-{device}" for seed, device in cases[:12])
            lines.append(f"{len(cases):8} {kind}\n         {first}")
        return "\n".join(lines)
