"""Modules and the runtime for AArch64, under qemu, on the tests of the other devices."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import test_binary
import test_epilogues
import test_matmul
import test_quantized_matmul as quantized
import test_reorder

import smalti
from smalti._arrays import DTYPES

RUNNER = Path(shutil.which("smalti-run")).parents[1] / "aarch64" / "bin" / "run_module"
CPUS = {"neon": "cortex-a57", "dotprod": "neoverse-n1", "i8mm": "max"}
FEATURES = {"neon": [], "dotprod": ["dotprod"], "i8mm": ["dotprod", "i8mm"]}
pytestmark = [
    pytest.mark.skipif(
        not (RUNNER.exists() and shutil.which("qemu-aarch64")),
        reason="there is no qemu, or no runtime built for AArch64",
    ),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def is_nibbles(dtype):
    return dtype in (DTYPES["i4"], DTYPES["ui4"], DTYPES["f4E2M1FN"])


def to_bytes(array):
    if not is_nibbles(array.dtype):
        return array.tobytes()
    nibbles = np.pad(array.view(np.uint8).ravel() & 15, (0, array.size % 2))
    return (nibbles[::2] | nibbles[1::2] << 4).tobytes()


def from_bytes(data, shape, dtype):
    raw = np.frombuffer(data, np.uint8)
    if is_nibbles(dtype):
        raw = np.stack([raw & 15, raw >> 4], 1).ravel()[: int(np.prod(shape))]
    return raw.view(dtype).reshape(shape)


@dataclass
class Emulated:
    """Stands in for a Target, its module and its function."""

    name: str
    folder: Path
    cpu: str = ""
    device = "cpu"
    without = ()

    def has(self, prefix):
        return any(feature.startswith(prefix) for feature in FEATURES[self.name])

    def family(self, element, rows, has_weights=False):
        """4-bit weights take the dot product even beside i8mm."""
        return "ukernel mmt4d_" + ("neon" if element != "i8" or self.name == "neon" else "")

    def compile(self, source):
        target = {"kind": "cpu", "features": ["aarch64", *FEATURES[self.name]]}
        command = ["smalti-compile", "-", f"--target={json.dumps(target)}", "-o", "m.smalti"]
        subprocess.run(command, input=source.encode(), cwd=self.folder, check=True)
        arguments = source.split("@main(")[1].split(") ->")[0].split("%")[1:]
        self.main, self._is_weight = self, ["smalti.weight" in text for text in arguments]
        self._weights = None
        return self

    def bind(self, *weights):
        self._weights = [array.copy() for array in weights]
        return self

    def _run(self, inputs):
        if self._weights is not None:
            given = iter(inputs), iter(self._weights)
            inputs = [next(given[is_weight]) for is_weight in self._is_weight]
        command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu"]
        command += [self.cpu or CPUS[self.name], RUNNER, "m.smalti", "cpu", "y"]
        for index, array in enumerate(map(np.asarray, inputs)):
            (self.folder / f"x{index}").write_bytes(to_bytes(array))
            command += ["x".join(map(str, array.shape)), f"x{index}"]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise smalti.Error(run.stderr)
        return run.stdout.splitlines()

    def explain(self, *inputs):
        return "\n".join(self._run(inputs)[:-1])

    def __call__(self, *inputs):
        sizes, element = self._run(inputs)[-1].split(" ")
        shape = [int(size) for size in sizes.split("x") if size]
        return from_bytes((self.folder / "y").read_bytes(), shape, DTYPES[element])


@pytest.mark.parametrize("isa", CPUS)
@pytest.mark.parametrize("seed", range(8))
def test_integer_products(tmp_path, isa, seed):
    quantized.test_integers(Emulated(isa, tmp_path), seed)
    quantized.test_integers_in_groups(Emulated(isa, tmp_path), seed)


@pytest.mark.parametrize("isa", CPUS)
def test_each_instruction_set_has_its_ukernel(tmp_path, isa):
    lhs, rhs = np.full((13, 300), -128, np.int8), np.full((300, 37), -128, np.int8)
    main = Emulated(isa, tmp_path).compile(test_matmul.matmul((13, 300), (300, 37), (13, 37), "i8"))
    assert f"mmt4d_{isa}_" in main.explain(lhs, rhs)
    assert (main(lhs, rhs) == 300 * 128 * 128).all()


@pytest.mark.parametrize("seed", range(9))
def test_float_products(tmp_path, seed):
    quantized.test_addmm(Emulated("neon", tmp_path), seed)
    quantized.test_quantized_weights(Emulated("neon", tmp_path), seed)


@pytest.mark.parametrize("seed", range(6))
def test_maps(tmp_path, seed):
    test_reorder.test_random_parameters_and_sums(Emulated("neon", tmp_path), seed)
    test_binary.test_layouts_broadcasts_and_parameters(Emulated("neon", tmp_path), seed)
    test_epilogues.test_quantized_activations(Emulated("neon", tmp_path), seed)


def test_a_module_is_refused_by_the_name_of_what_is_missing(tmp_path):
    source = test_matmul.matmul((1, 1), (1, 1), (1, 1), "i8")
    main = Emulated("i8mm", tmp_path, cpu=CPUS["dotprod"]).compile(source)
    with pytest.raises(smalti.Error, match="lacks: i8mm"):
        main(np.int8([[1]]), np.int8([[1]]))
    with pytest.raises(smalti.Error, match="lacks: aarch64; dotprod; i8mm"):
        smalti.load(tmp_path / "m.smalti")
