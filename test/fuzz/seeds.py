"""Valid inputs for each fuzzer to start from."""

import io
import json
import re
import struct
import subprocess
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np

ROOT = Path(__file__).parents[2]
INPUTS = ROOT / "test" / "Inputs"
MANUAL = (ROOT / "docs" / "ops.md").read_text()
# The magic, version, checksum, length and offset of the constants.
HEADER = struct.Struct("<8s4Q")


def without_code(module, folder):
    """Mutations of the kernels would be wasted, since none is run."""
    magic, version, _, _, constants = HEADER.unpack_from(module)
    schema = ROOT / "runtime" / "format" / "Module.fbs"
    binary, text = folder / "plan.bin", folder / "plan.json"
    binary.write_bytes(module[HEADER.size : constants])
    flatc = ["flatc", "--strict-json", "--raw-binary", "-o", folder]
    subprocess.run([*flatc, "--json", schema, "--", binary], check=True)
    plan = json.loads(text.read_text())
    for kernel in plan["kernels"]:
        kernel.update(spirv=[], entry="", explanation="k")
    text.write_text(json.dumps(plan))
    subprocess.run([*flatc, "--binary", "--force-defaults", schema, text], check=True)
    offset = HEADER.size + binary.stat().st_size
    body = binary.read_bytes() + module[constants:]
    return HEADER.pack(magic, version, 0, HEADER.size + len(body), offset) + body


def make_modules():
    """From the programs in the manual."""
    target = '--target={"kind": "vulkan", "features": ["int64"]}'
    for program in re.findall(r"```mlir\n(.*?)```", MANUAL, re.DOTALL):
        command = ["smalti-compile", "-", target, "-o", "-"]
        module = subprocess.check_output(command, input=program.encode())
        with tempfile.TemporaryDirectory() as folder:
            yield without_code(module, Path(folder))


def make_arrays():
    types = ["<f4", ">f8", "i1", ">u2", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4]
    for number, dtype in enumerate(types):
        for shape, order in [((), "C"), ((0, 3), "C"), ((5,), "C"), ((2, 3, 2), "F")]:
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, dtype, order), (1 + number % 3, 0))
            yield file.getvalue()


def make_tags():
    return [b"", b"ba", b"nhwc", b"4W4C", b"ABcd8b16a2b", b"abcdefghijKL1024k1024l"]


def make_descriptions():
    return [
        path.read_bytes()
        for path in sorted([*INPUTS.glob("*.json"), *INPUTS.glob("described/*.json")])
    ]


def make_tunings():
    """For the products of products.mlir, on the devices that the fuzzer tries."""
    whole, halves = "70x40x96 i8 along K, i8", "1x48x64 f16 along K, f16 weight"
    cpu, gpu = (json.loads((INPUTS / f"{n}.json").read_text())["model"] for n in ("avx2", "h100"))
    matrices = "tile = [32, 32, 32], subtile = [16, 16], instruction = [16, 16, {}], splits = 1"
    entries = [
        (cpu, halves, "ukernel", "tile = [6, 16, 64], instruction = [6, 16, 1]"),
        (gpu, whole, "register-tile", "tile = [32, 32, 8], subtile = [4, 4]"),
        (gpu, whole, "cooperative-matrix", matrices.format(32)),
        (gpu, halves, "cooperative-matrix-direct", matrices.format(16)),
        (gpu, halves, "matrix-vector", "tile = [1, 8, 64], subtile = [1, 1], splits = 8"),
    ]
    for model, product, family, fields in entries:
        devices = {model: {product: f'family = "{family}", {fields}'}}
        yield json.dumps({"version": 1, "devices": devices}).encode()


SEEDS = {
    "module": make_modules,
    "npy": make_arrays,
    "layout": make_tags,
    "description": make_descriptions,
    "tuning": make_tunings,
}
