"""Each limit of docs/tools.md: what is at it is read, and what is past it is refused."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import tensor

import smalti

PROGRAM = Path(__file__).parents[1] / "Inputs" / "matmul-i8.mlir"
# These stop a tool that would fill the memory or never end; it needs far less.
CAPS = ["prlimit", f"--data={1 << 30}", "--cpu=20"]


def run(*command, text=""):
    return subprocess.run([*CAPS, *command], input=text.encode(), capture_output=True, check=False)


def check_refused(result, message):
    assert result.returncode == 1, result.stderr[:1000]
    assert message.encode() in result.stderr


def with_attribute(attribute, aliases=()):
    return "\n".join([*aliases, f"module attributes {{x.y = {attribute}}} {{}}"])


def identity(shape, tag=None):
    type_ = tensor(shape, "i8", tag)
    return f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}"


def aliases(count, uses):
    lines = [f"#a{n + 1} = [{', '.join([f'#a{n}'] * uses)}]" for n in range(count)]
    return with_attribute(f"#a{count}", ["#a0 = 0", *lines])


def affine(expression):
    return with_attribute(f"affine_map<(i)[s] -> ({expression})>")


NESTED, LONG = "nested past the limit of 1000 levels", "past the limit of 4096 characters"
# A program of some size, the largest size that is read, and the error past it.
TEXTS = {
    "regions": (lambda n: "module {" * n + "}" * n, 1000, NESTED),
    "arrays": (lambda n: with_attribute("[" * n + "]" * n), 999, NESTED),
    "types": (lambda n: with_attribute("tuple<" * n + ">" * n), 999, NESTED),
    "parentheses": (lambda n: affine("(" * n + "i" + ")" * n), 997, NESTED),
    "aliases": (lambda n: aliases(n, 1), 999, NESTED),
    "doubling aliases": (lambda n: aliases(n, 2), 15, "stands for more than 65536 others"),
    "signs": (lambda n: affine("-" * n + "i"), 4086, LONG),
    "quotients": (lambda n: affine("i" + " floordiv s" * n), 454, LONG),
    "shape": (lambda n: with_attribute(tensor([1] * n, "i8")), 2046, LONG),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text(name):
    make, limit, message = TEXTS[name]
    assert run("smalti-opt", text=make(limit)).returncode == 0
    for size in (limit + 1, 100_000):
        check_refused(run("smalti-opt", text=make(size)), message)
    check_refused(run("smalti-run", "-", text=make(100_000)), message)
    with pytest.raises(smalti.Error, match=rf"<source>:\d+:\d+: error: .*{message}"):
        smalti.compile(make(100_000))


def test_brackets_that_do_not_nest():
    lines = [
        f'#s{n} = affine_set<(i) : (i <= {n}, i >= 0)> // {{[(<\n#t{n} = ["\\"[\\\\", "("]'
        for n in range(2000)
    ]
    assert run("smalti-opt", text=with_attribute("(i8) -> i8", lines)).returncode == 0


@pytest.mark.parametrize(
    ("within", "past", "message"),
    [
        (identity([1] * 24), identity([1] * 25), "its rank is past the limit of 24"),
        (identity([2**44]), identity([2**44 + 1]), "past the limit of 2^44 elements"),
        (identity([1] * 12, "bacdefghijkl"), identity([1] * 13, "bacdefghijklm"), "at most 12 dim"),
        (identity([1], "A" + "2a" * 12), identity([1], "A" + "2a" * 13), "at most 12 blocks"),
        (identity([1], f"A{2**20}a"), identity([1], f"A{2**20}a2a"), "at most 1048576 elements"),
    ],
    ids=["rank", "elements", "dimensions", "blocks", "block elements"],
)
def test_types(within, past, message):
    assert run("smalti-compile", "-", "-o", "-", text=within).returncode == 0
    check_refused(run("smalti-compile", "-", "-o", "-", text=past), message)


@pytest.mark.parametrize("flag", ["--target", "--tuning"])
def test_json(flag, tmp_path):
    def compile_with(depth):
        fields = json.dumps({"kind": "vulkan", "version": 1, "devices": {}, "notes": None})
        (tmp_path / "file").write_text(fields.replace("null", "[" * depth + "]" * depth))
        return run("smalti-compile", PROGRAM, f"{flag}={tmp_path / 'file'}", "-o", "-")

    assert compile_with(63).returncode == 0
    for depth in (64, 1_000_000):
        check_refused(compile_with(depth), "nested past the limit of 64 levels")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((1,) * 25, "its rank is past the limit of 24"),
        ((2**40, 2**40), "it has 0 bytes of data"),
        ((1,) * 5000, "its header is cut short or too long"),
    ],
    ids=["rank", "size", "header"],
)
def test_arrays(shape, message, tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        header = {"descr": "|i1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_2_0(file, header)
    flags = ["--device=reference", f"--input={tmp_path / 'x.npy'}"]
    check_refused(run("smalti-run", "-", *flags, text=identity([None])), message)


def test_a_tensor_that_does_not_fit_in_memory():
    check_refused(run("smalti-run", "-", text=identity([2**40])), "not enough memory")


def test_a_run_time_size():
    program = """func.func @main(%n: index) -> tensor<?xi8> {
      %one = arith.constant 1 : i8
      %y = tensor.splat %one[%n] : tensor<?xi8>
      return %y : tensor<?xi8>
    }"""
    result = run("smalti-run", "-", f"--input=i64={2**48 + 1}", text=program)
    check_refused(result, "past the limit of 2^48 bytes")


def test_threads():
    assert run("smalti-run", "--describe-device", "--threads=1024").returncode == 0
    check_refused(run("smalti-run", PROGRAM, "--threads=1025"), "past the limit of 1024")
