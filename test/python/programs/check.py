"""Runs one program on one device, and compares its results with the reference."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from support import guarded

import smalti
from smalti import _native

from .program import CALLS

FAMILY = re.compile(
    r": (ukernel|cooperative-matrix-direct|cooperative-matrix|register-tile|matrix-vector|map|rows)"
)
# A config is drawn without knowing the device or the products, so it may not suit them.
CONFIG_REFUSAL = re.compile(
    "cannot use #smalti.config|has no cooperative matrices of|has no fragment-order"
    "|to be a multiple of the instruction"
)


@dataclass
class Outcome:
    fault: str = ""
    call: int = 0
    # How many dispatches each kernel family had.
    families: Counter = field(default_factory=Counter)


def compile_program(source, device, options):
    settings = {"threads": options.threads, "without": options.without, "cache": False}
    try:
        return smalti.compile(source, device, config=options.config, **settings).main
    except smalti.Error as error:
        if not (options.config and CONFIG_REFUSAL.search(str(error))):
            raise
    return smalti.compile(source, device, **settings).main


def call(function, program, inputs, binds):
    """The results, and what `explain` says. No input has readable memory after it."""
    inputs = [guarded(np.asarray(array)) for array in inputs]
    if binds:
        pairs = list(zip(program.arguments, inputs, strict=True))
        function = function.bind(*(array for argument, array in pairs if argument.is_weight))
        inputs = [array for argument, array in pairs if not argument.is_weight]
    first = function(*inputs)
    # Zeros, which fresh memory has, would hide an element that is never written.
    results = tuple(
        guarded(np.full_like(result, 3))
        for result in (first if isinstance(first, tuple) else [first])
    )
    function(*inputs, out=results)
    return results, function.explain(*inputs)


def check(program, device, source=None):
    """The device runs `source` if that is given, and otherwise the program's own."""
    outcome, options, stage = Outcome(), program.options_for(device), "refused"
    try:
        function = compile_program(source or program.source, device, options)
        for outcome.call in range(CALLS):
            stage, inputs = "call failed", program.inputs(outcome.call)
            results, explanation = call(function, program, inputs, options.binds)
            outcome.families.update(FAMILY.findall(explanation))
            stage = "wrong"
            _native.check(program.source.encode(), "main", inputs, results)
    except smalti.Error as error:
        outcome.fault = f"{stage}: {error}"
    return outcome


def interpret(program):
    """The reference's value of the program's one result in each call, or None if it has none."""
    try:
        function = smalti.compile(program.source, "reference", cache=False).main
        return tuple(function(*program.inputs(call)) for call in range(CALLS))
    except smalti.Error:
        return None
