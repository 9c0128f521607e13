"""What `cmake --install` and the wheel give works away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(shutil.which("smalti-run")).parents[1]
PROGRAM = ROOT / "test" / "Inputs" / "matmul-i8.mlir"
ONES = ["--input=2x3xi8=1", "--input=3x2xi8=1"]
# Only the system's folders, so that nothing is found in the checkout or beside Python.
ENVIRONMENT = {"PATH": os.defpath} | {
    name: value for name, value in os.environ.items() if name.startswith(("VK_", "SMALTI_"))
}
# An installation uses the machine's Vulkan loader and driver. Here those are beside Python.
DEVICES = {
    "cpu": ENVIRONMENT,
    "vulkan": ENVIRONMENT | {"LD_LIBRARY_PATH": str(Path(sys.prefix) / "lib")},
}
CMAKE = shutil.which("cmake")


def run(*command, device="cpu", **options):
    result = subprocess.run(
        command, env=DEVICES[device], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(folder, *options):
    """The prefix is moved afterwards, to show that nothing remembers it."""
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first", *options)
    return (folder / "first").rename(folder / "prefix")


def build(project, folder, prefix, *options):
    source = shutil.copytree(project, folder / project.name)
    ninja = f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"
    run(CMAKE, "-S", source, "-B", source, "-GNinja", ninja, f"-DSmalti_ROOT={prefix}", *options)
    run(CMAKE, "--build", source)
    return source


def outside_libraries(binary, prefix):
    """The names of the libraries that `binary` loads from outside `prefix`."""
    found = re.findall(r"(\S+?)\.so\S* => (\S+)", run("ldd", binary))
    return {name for name, path in found if not Path(path).is_relative_to(prefix)}


def check_needs_no_llvm(binary, prefix):
    system = {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libgomp"}
    assert {"libc"} <= outside_libraries(binary, prefix) <= system


def check_tools(tools, folder):
    for device in DEVICES:
        module = folder / f"{device}.smalti"
        run(tools / "smalti-compile", PROGRAM, f"--target={device}", "-o", module, device=device)
        output = run(tools / "smalti-run", module, f"--device={device}", *ONES, device=device)
        assert output.count("[3, 3]") == 2
    assert "llvm.func" in run(tools / "smalti-opt", PROGRAM, "--smalti-to-cpu")
    with (ROOT / "test" / "Tools" / "lsp.test").open() as requests:
        assert "smalti.matmul" in run(tools / "smalti-lsp", "--lit-test", stdin=requests)


def test_runtime_alone(tmp_path):
    prefix = install(tmp_path, "--component", "Runtime")
    example = build(ROOT / "examples", tmp_path, prefix) / "run_module"
    check_needs_no_llvm(example, prefix)

    a = np.arange(-3, 3, dtype=np.int8).reshape(2, 3)
    a.tofile(tmp_path / "a")
    for device in DEVICES:
        run(BUILD / "bin" / "smalti-compile", PROGRAM, f"--target={device}", "-o", tmp_path / "m")
        run(example, "m", device, device, "2x3", "a", "3x2", "a", cwd=tmp_path, device=device)
        y = np.fromfile(tmp_path / device, np.int32).reshape(2, 2)
        np.testing.assert_array_equal(y, a @ a.reshape(3, 2))

    with pytest.raises(AssertionError, match="the Compiler component is not installed"):
        build(ROOT / "test" / "Inputs" / "consumer", tmp_path, prefix)


def test_compiler(tmp_path):
    prefix = install(tmp_path)
    check_tools(prefix / "bin", tmp_path)
    outside = outside_libraries(prefix / "bin" / "smalti-run", prefix)
    assert "libMLIR" in outside
    assert not outside & {"libsmalti_compiler", "libsmalti_runtime", "libSPIRV-Tools-shared"}

    consumer = build(ROOT / "test" / "Inputs" / "consumer", tmp_path, prefix) / "consumer"
    assert run(consumer, PROGRAM, tmp_path / "m") == "tensor<2x2xi32>\n"
    assert "[3, 3]" in run(prefix / "bin" / "smalti-run", tmp_path / "m", *ONES)


def test_wheel(tmp_path):
    wheels = list(BUILD.glob("dist/*.whl"))
    if not wheels:
        pytest.skip("there is no wheel; ./dev wheel makes one")
    # NumPy and ml_dtypes are this Python's, so that nothing is downloaded.
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    python = venv / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-index", *wheels)

    (package,) = venv.glob("lib/*/site-packages/smalti")
    source = ROOT / "python" / "smalti"
    for file in [*source.rglob("*.py"), *source.rglob("*.pyi"), source / "py.typed"]:
        assert (package / file.relative_to(source)).is_file()
    for binary in [*package.rglob("*.so"), *package.glob("bin/*")]:
        check_needs_no_llvm(binary, package)
    check_tools(venv / "bin", tmp_path)

    script = (
        "import sys, numpy as np, smalti; main = smalti.load(sys.argv[1], device=sys.argv[2]).main;"
        "print(main(np.ones((2, 3), np.int8), np.ones((3, 2), np.int8)).sum(), smalti.__file__)"
    )
    for device in DEVICES:
        output = run(python, "-c", script, PROGRAM, device, cwd=tmp_path, device=device)
        assert output == f"12 {package / '__init__.py'}\n"
