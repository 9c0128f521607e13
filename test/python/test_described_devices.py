"""Compiles for GPUs that are not at hand, and holds the SPIR-V to what Vulkan asks of it there."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import function, tensor

INPUTS = Path(__file__).parent.parent / "Inputs"
DESCRIPTIONS = [*sorted((INPUTS / "described").glob("*.json")), INPUTS / "minimal-vulkan.json"]
GUARANTEED = {"workgroup-size": 128, "shared-bytes": 16384}


def product(rows, element, total):
    lhs, rhs = tensor((rows, 320), element), tensor((320, 200), element)
    result = tensor((rows, 200), total)
    return function([lhs, rhs], result, f"%y = smalti.matmul %0, %1 : {lhs}, {rhs} -> {result}")


def grouped(rows, element, weight):
    """With a scale for each 32 of K, and an epilogue."""
    lhs, rhs = tensor((rows, 512), element), tensor((384, 512), weight)
    scales, result = tensor((384, 16), "f32"), tensor((rows, 384), "f32")
    body = f"""
        %q = smalti.quantization scale(%2 : {scales}) blocks [1, 32]
        %h = smalti.matmul %0, %1 transposed from %q : {lhs}, {rhs} -> {result}
        %y = smalti.unary gelu %h : {result} -> {result}"""
    return function([lhs, rhs, scales], result, body, weights=(1, 2))


def reorder(source, result):
    return function([source], result, f"%y = smalti.reorder %0 : {source} -> {result}")


def softmax(length):
    rows = tensor((100, length), "f32")
    body = f"""
        %empty = tensor.empty() : {rows}
        %y = linalg.softmax dimension(1) ins(%0 : {rows}) outs(%empty : {rows}) -> {rows}"""
    return function([rows], rows, body)


PROGRAMS = [
    product(300, "f32", "f32"),
    product(300, "f16", "f32"),
    product(40, "bf16", "bf16"),
    product(300, "i8", "i32"),
    product(1, "f16", "f16"),
    grouped(128, "f16", "i4"),
    grouped(128, "i8", "i8"),
    grouped(3, "i8", "i4"),
    reorder(tensor((None, 50, 7), "f32"), tensor((None, 50, 7), "f16", "acB16b")),
    reorder(tensor((301, 203), "i8"), tensor((301, 203), "i4", "bA3a")),
    softmax(4000),
]
SOURCE = "\n".join(text.replace("@main", f"@f{number}") for number, text in enumerate(PROGRAMS))


def list_matrix_types(features):
    """As SPIR-V names them: each must be an operand of some multiply-add that the device has."""
    types = set()
    for feature in features:
        if match := re.fullmatch(r"cooperative-matrix (\d+)x(\d+)x(\d+) (.+) (.+) (.+)", feature):
            m, n, k, lhs, rhs, total = match.groups()
            types |= {(f"{m}x{k}x{lhs}", "A"), (f"{k}x{n}x{rhs}", "B")}
            types.add((f"{m}x{n}x{total}".replace("xi32", "xsi32"), "Acc"))
    return types


def run(*command, given):
    done = subprocess.run(command, input=given.encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.mark.parametrize("path", DESCRIPTIONS, ids=lambda path: path.stem)
def test_kernels_keep_to_the_device(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    device = json.loads(path.read_text())
    features, limits = device.get("features", []), GUARANTEED | device.get("limits", {})
    text = run("smalti-opt", f"--smalti-to-spirv=target={path.name}", given=SOURCE).decode()
    # This runs the SPIR-V validator on each kernel.
    run("smalti-compile", "-", f"--target={path.name}", "-o", "-", given=text)

    allowed, used = list_matrix_types(features), set()
    kernels = text.split("plan.variant")[1:]
    assert len(kernels) >= len(PROGRAMS)
    for kernel in kernels:
        size = int(re.search(r'"LocalSize", (\d+), 1, 1', kernel)[1])
        assert size <= limits["workgroup-size"]
        arrays = re.findall(r"Variable .*array<(\d+) x (?:vector<(\d)x)?i32>+, Workgroup", kernel)
        shared = sum(4 * int(count) * int(words or 1) for count, words in arrays)
        assert shared == int(re.search(r'shared-bytes"? = (\d+)', kernel)[1])
        assert shared <= limits["shared-bytes"]
        if matrices := set(re.findall(r"coopmatrix<(\w+), Subgroup, Matrix(\w+)>", kernel)):
            subgroup = int(re.search(r"subgroup-size (\d+)", kernel)[1])
            assert f"subgroup-size {subgroup}" in features
            assert size % subgroup == 0
        used |= matrices
    assert used <= allowed
    assert bool(used) == bool(allowed)


@pytest.mark.parametrize("op", ["%y = arith.divf %0, %1", "%y = arith.select %less, %0, %1"])
def test_a_kernel_that_only_compares_or_divides_asks_to_keep_nan(op, monkeypatch):
    monkeypatch.chdir(INPUTS)
    floats, flags = tensor([64], "f32"), tensor([64], "i1")
    types = f"{flags}, {floats}" if "select" in op else floats
    body = f"%less = arith.cmpf ole, %0, %1 : {floats}\n{op} : {types}"
    source = function([floats, floats], floats, body)
    text = run("smalti-opt", "--smalti-to-spirv=target=h100.json", given=source).decode()
    assert '"SignedZeroInfNanPreserve", 32' in text
