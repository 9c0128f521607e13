"""Files as people save them, and what a failure leaves of one."""

import codecs
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, exact_matmul

import smalti

INPUTS = Path(__file__).parents[1] / "Inputs"
PROGRAM = INPUTS / "matmul-i8.mlir"
A = np.arange(-3, 3, dtype=np.int8).reshape(2, 3)
B = A.reshape(3, 2)
PRODUCT = exact_matmul(A, B)
OLD = b"the old contents"


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, check=False, **options)
    assert result.returncode == status, result.stderr
    return result.stderr.decode() if status else result.stdout


def as_windows_saves(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "Mes modèles (n° 2)"
    path.mkdir()
    return path


FORMS = {
    "windows": lambda: as_windows_saves("// Zoë's\n" + PROGRAM.read_text()),
    "latin-1": lambda: "// Zoë's\n".encode("latin-1") + PROGRAM.read_bytes(),
    "bytecode": lambda: run("smalti-opt", PROGRAM, "--emit-bytecode"),
    "lowered bytecode": lambda: run("smalti-opt", PROGRAM, "--smalti-to-cpu", "--emit-bytecode"),
}


@pytest.mark.parametrize("form", FORMS)
def test_programs(form, folder):
    program, lowered, module, a, b, y = (
        folder / name for name in ("é 1.mlir", "é 2.mlir", "é.smalti", "à.npy", "b b.npy", "ÿ.npy")
    )
    program.write_bytes(FORMS[form]())
    np.save(a, A)
    np.save(b, B)
    run("smalti-opt", program, "--smalti-to-cpu", "-o", lowered)
    run("smalti-compile", program, "-o", module)
    for path in (program, lowered, module):
        run("smalti-run", path, f"--input={a}", f"--input={b}", f"--output={y}")
        assert_same(np.load(y), PRODUCT)
        y.unlink()
        assert_same(smalti.load(path).main(A, B), PRODUCT)


def test_text_that_python_has_decoded():
    text = as_windows_saves(PROGRAM.read_text()).decode()
    assert_same(smalti.compile(text).main(A, B), PRODUCT)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (PROGRAM.read_text().encode("utf-16"), "is in UTF-16"),
        (as_windows_saves("\n\n  nonsense"), ":3:3: error:"),
        ("nonsense // Zoë's".encode("latin-1"), ":1:1: error:"),
    ],
    ids=["utf-16", "windows", "latin-1"],
)
def test_errors_in_programs(contents, message, folder):
    program = folder / "é.mlir"
    program.write_bytes(contents)
    result = subprocess.run(["smalti-opt", program], capture_output=True, check=False)
    assert result.returncode == 1
    assert message.encode() in result.stderr
    assert message in run("smalti-run", program, status=1)
    with pytest.raises(smalti.Error, match=f"é.mlir ?{message}"):
        smalti.load(program)


def test_bytecode_that_is_cut_short():
    bytecode = FORMS["bytecode"]()
    for length in range(len(bytecode)):
        with pytest.raises(smalti.Error):
            smalti.compile(bytecode[:length])


def test_json(folder):
    target, tuning = folder / "ma cible é.json", folder / "réglages 1.json"
    description = json.dumps(smalti.describe("cpu"), indent=2)
    target.write_bytes(as_windows_saves(description))
    smalti.tune(PROGRAM.read_text(), tuning, trials=1, on_trial=lambda _: None)
    tuning.write_bytes(as_windows_saves(tuning.read_text()))

    command = ["smalti-compile", PROGRAM, f"--target={target}", f"--tuning={tuning}", "-o", "-"]
    assert b"as tuned" in run(*command)
    assert "as tuned" in smalti.compile(PROGRAM.read_text(), tuning=tuning).main.explain(A, B)
    pipeline = f'--smalti-to-tiles=target="{target}" tuning="{tuning}"'
    assert b"as tuned" in run("smalti-opt", PROGRAM, pipeline)
    target.write_text(description, "utf-16")
    assert "it is in UTF-16" in run(*command, status=1)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("dtype", [">f2", ">f4", ">f8", ">i2", ">i4"])
def test_big_endian_arrays_in_fortran_order(dtype, version, tmp_path):
    x = np.arange(24).reshape(2, 3, 4).astype(dtype, order="F")
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, x, (version, 0))
    type_ = f"tensor<2x3x4x{x.dtype.kind}{8 * x.itemsize}>"
    source = f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}"
    expected = x.astype(x.dtype.newbyteorder("="))
    flags = ["--device=reference", "--input=x.npy", "--output=y.npy"]
    run("smalti-run", "-", *flags, input=source.encode(), cwd=tmp_path)
    assert_same(np.load(tmp_path / "y.npy"), expected)
    assert_same(smalti.compile(source, "reference").main(np.load(tmp_path / "x.npy")), expected)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_damaged_module_is_refused(device, tmp_path):
    path = tmp_path / "damaged.smalti"
    whole = (INPUTS / "version1" / f"{device}.smalti").read_bytes()
    places = [*range(48), *range(48, len(whole), 1009), len(whole) - 1]
    damaged = [whole[:at] for at in places]
    damaged += [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in places]
    damaged += [whole + b"\n", whole.replace(b"\n", b"\r\n")]
    for contents in damaged:
        path.write_bytes(contents)
        with pytest.raises(smalti.Error, match=r"damaged\.smalti"):
            smalti.load(path, device)


WRITERS = {
    "compile": ["smalti-compile", PROGRAM, f"--target={INPUTS / 'minimal-vulkan.json'}", "-o"],
    "opt": ["smalti-opt", PROGRAM, "-o"],
    "run": ["smalti-run", PROGRAM, "--device=reference", "--output"],
}
# A write fails part of the way, as it does on a full disk.
FULL_DISK = ["prlimit", "--fsize=100"]


@pytest.mark.parametrize("tool", WRITERS)
def test_a_full_disk_leaves_the_old_file(tool, tmp_path):
    path = tmp_path / "output"
    path.write_bytes(OLD)
    error = run(*FULL_DISK, *WRITERS[tool], path, status=1)
    assert error.endswith(f"error: cannot write {path}: File too large\n")
    assert path.read_bytes() == OLD
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_leaves_the_old_module_in_python(tmp_path):
    path = tmp_path / "output"
    path.write_bytes(OLD)
    script = f"""import resource, smalti
module = smalti.load({str(PROGRAM)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
module.save({str(path)!r})"""
    assert f"cannot write {path}: File too large" in run(sys.executable, "-c", script, status=1)
    assert path.read_bytes() == OLD


def test_a_full_disk_is_an_error_when_linking():
    script = f"import smalti; smalti.compile({PROGRAM.read_text()!r}, cache=False)"
    error = run(*FULL_DISK, sys.executable, "-Bc", script, status=1)
    assert re.search("Error: .*cannot link the kernels: .*File too large", error)


def test_a_full_disk_leaves_the_old_tuning(tmp_path):
    path = tmp_path / "tuning.json"
    path.write_bytes(old := (INPUTS / "version1" / "tuning.json").read_bytes())
    error = run(*FULL_DISK, "smalti-run", PROGRAM, "--tune", f"--tuning={path}", status=1)
    assert "File too large" in error
    assert path.read_bytes() == old


def test_a_full_disk_only_turns_the_cache_off(tmp_path):
    size = 100_000
    type_ = f"tensor<{size}xi8>"
    source = f"""func.func @main() -> {type_} {{
      %c = arith.constant dense<"0x{"0102" * (size // 2)}"> : {type_}
      return %c : {type_}
    }}"""
    script = "import sys, smalti; print(smalti.compile(sys.stdin.read()).main().sum())"
    # There is room for the kernels' code, but not for the module.
    command = ["prlimit", f"--fsize={size // 2}", sys.executable, "-Bc", script]
    environment = os.environ | {"SMALTI_CACHE_DIR": str(tmp_path)}
    assert int(run(*command, input=source.encode(), env=environment)) == size // 2 * 3
    assert list(tmp_path.rglob("*")) == [tmp_path / "modules"]


@pytest.mark.parametrize("tool", WRITERS)
def test_a_failed_run_leaves_the_old_file(tool, tmp_path):
    path = tmp_path / "output"
    path.write_bytes(OLD)
    name, _, *flags = WRITERS[tool]
    assert "<stdin>:1:1: error:" in run(name, "-", *flags, path, input=b"nonsense", status=1)
    assert path.read_bytes() == OLD


@pytest.mark.parametrize("tool", WRITERS)
def test_an_output_keeps_its_links_and_permissions(tool, tmp_path):
    real, link = tmp_path / ("long name " * 25), tmp_path / "link"
    real.write_bytes(OLD)
    real.chmod(0o600)
    link.symlink_to(real.name)
    run(*WRITERS[tool], link)
    assert link.is_symlink()
    assert real.read_bytes() == run(*WRITERS[tool], "-")
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("tool", WRITERS)
def test_an_output_may_be_a_pipe(tool, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with subprocess.Popen(["timeout", "60", "cat", pipe], stdout=subprocess.PIPE) as reader:
        run(*WRITERS[tool], pipe)
        assert pipe.is_fifo()
        assert reader.stdout.read() == run(*WRITERS[tool], "-")
