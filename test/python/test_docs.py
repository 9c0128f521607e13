"""The examples in the README and the manual run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The commands of building.md would start this very suite.
PAGES = [
    ROOT / "README.md",
    *(ROOT / "docs" / f"{name}.md" for name in ("tools", "ops", "api", "onnx")),
]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, block in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)
        )
        if "./dev test" not in block
    ]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "layer.mlir").write_text(blocks("mlir")[0].values[0])
    return tmp_path


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize("program", blocks("mlir"))
def test_programs(program, device):
    inputs = re.findall("// Inputs: (.*)", program) or [""]
    command = ["smalti-run", "-", f"--device={device}", "--check"]
    command += [f"--input={text}" for text in inputs[0].split()]
    run = subprocess.run(command, input=program, capture_output=True, text=True, check=False)
    assert "the results match" in run.stdout, run.stderr


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands(script, folder):
    command = ["bash", "-eo", "pipefail", "-c", script.replace("./dev exec ", "")]
    assert (
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode == 0
    )


@pytest.mark.parametrize("script", blocks("python"))
def test_python(script, folder):
    assert subprocess.run([sys.executable, "-c", script], cwd=folder, check=False).returncode == 0


def test_demo():
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], text=True)
    assert output.count("equal to NumPy") == 4
    assert "ukernel" in output
