"""A quick run of the random programs, and proof that they find faults."""

import os
import re
import subprocess
import time
from dataclasses import replace

import pytest
from programs.campaign import Campaign
from programs.check import check, interpret
from programs.generate import generate
from programs.sandbox import Lost, Sandbox
from programs.shrink import shrink
from support import Target

import smalti

VECTOR = r"vector<\d+x"
# Each rewrites a program's kernels at the tile stage, as a mistake in the compiler might.
PLANTED_FAULTS = {
    "unsigned bytes read as signed": (rf"arith\.extui( %\w+ : {VECTOR}i8>)", r"arith.extsi\1"),
    "a loop misses its last turn": (
        r"scf\.for %(\w+) = (%\w+) to (%\d+) step %c1 \{",
        r"%least_\1 = arith.maxui \3, %c1 : index\n"
        r"%end_\1 = arith.subi %least_\1, %c1 : index\n"
        r"scf.for %\1 = \2 to %end_\1 step %c1 {",
    ),
    "saturation is off by one": (r"dense<1\.270000e\+02>", "dense<1.260000e+02>"),
    "division by the rounded reciprocal": (
        rf"%(\w+) = arith\.divf (%\w+), (%\w+) : ({VECTOR}f32>)",
        r"%one_\1 = arith.constant dense<1.0> : \4\n"
        r"%inverse_\1 = arith.divf %one_\1, \3 : \4\n"
        r"%\1 = arith.mulf \2, %inverse_\1 : \4",
    ),
    "an integer term is dropped": (
        rf"arith\.subi (%\w+), %\w+ : ({VECTOR}i32>)",
        r"arith.ori \1, \1 : \2",
    ),
    "NaN goes unnoticed": (r"arith\.cmpf uno,", "arith.cmpf false,"),
}


@pytest.mark.parametrize(("device", "seeds"), [("cpu", range(200)), ("vulkan", range(200, 270))])
def test_devices_agree_with_the_reference(device, seeds, tmp_path):
    campaign = Campaign(seeds, [device], tmp_path).run()
    assert not campaign.failures, campaign.summary()
    assert campaign.programs == len(seeds)

    families = {"map", "rows", "ukernel"}
    if device == "vulkan":
        families = {"map", "rows", "matrix-vector", "register-tile"}
        for feature, family in [("cooperative", ""), ("fragment-order", "-direct")]:
            if Target(device, device).has(feature):
                families.add(f"cooperative-matrix{family}")
    assert set(campaign.families) == families


def lower_to_tiles(program):
    command = ["smalti-opt", "--smalti-to-tiles=target=cpu"]
    done = subprocess.run(command, input=program.source, capture_output=True, text=True, check=True)
    return done.stdout


def test_planted_faults_are_caught():
    uncaught = dict(PLANTED_FAULTS)
    with Sandbox(patience=120) as sandbox:
        for seed in range(400):
            program = replace(generate(seed), options={})
            tiles = lower_to_tiles(program)
            for name, (pattern, replacement) in list(uncaught.items()):
                faulty = re.sub(pattern, replacement, tiles)
                fault = faulty != tiles and sandbox.call(check, program, "cpu", faulty).fault
                if fault and not sandbox.call(check, program, "cpu", tiles).fault:
                    assert fault.startswith("wrong"), f"{name}: {fault}"
                    print(f"{name}: caught by program {seed + 1}")
                    del uncaught[name]
            if not uncaught:
                break
    assert not uncaught


def test_the_check_allows_for_an_inexact_sum_that_cancels(tmp_path):
    row, same = "tensor<640x100xf32>", "affine_map<(i, j) -> (i, j)>"
    (tmp_path / "main.mlir").write_text(f"""
        func.func @main(%x: {row}) -> {row} {{
          %y = smalti.map [640, 100] ins(%x : {row}) indexing [{same}, {same}] rows [0, 1] {{
          ^bb0(%a: f32):
            %size = math.absf %a : f32
            %sum = smalti.reduce add %size : f32
            %moved = arith.addf %a, %sum : f32
            %back = arith.subf %moved, %sum : f32
            smalti.yield %back : f32
          }} -> {row}
          return %y : {row}
        }}""")
    subprocess.run(["smalti-run", tmp_path / "main.mlir", "--check"], check=True)


def test_a_seed_gives_one_program():
    first, again = generate(7), generate(7)
    assert first.source == again.source != generate(8).source
    assert [x.tobytes() for x in first.inputs(1)] == [x.tobytes() for x in again.inputs(1)]


def test_shrinking_leaves_the_op_at_fault():
    def has_unary(program):
        return "smalti.unary" in program.source

    programs = (generate(seed, ["binary", "unary"]) for seed in range(100))
    program = next(p for p in programs if has_unary(p) and p.source.count("smalti.binary") >= 2)
    source = shrink(program, "cpu", has_unary, interpret).source
    assert (source.count("smalti.unary"), source.count("smalti.binary")) == (1, 0)
    smalti.compile(source)


def test_a_crash_or_a_hang_costs_only_its_program():
    with Sandbox(patience=120) as sandbox:
        with pytest.raises(Lost, match="crashed: SIGABRT"):
            sandbox.call(os.abort)
        sandbox.patience = 0.1
        with pytest.raises(Lost, match="hung"):
            sandbox.call(time.sleep, 600)
        sandbox.patience = 120
        assert sandbox.call(abs, -3) == 3
