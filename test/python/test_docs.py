"""The manual's examples run, its links lead somewhere, and its reference is up to date.

| Block | Is |
|---|---|
| `mlir` | A program. A first line `// NAME.mlir` names its file; `// Inputs:` gives its inputs |
| `sh` | Commands. Those of a page run in order, in one folder |
| `text` | An excerpt of what the commands before it print |
| `cpp` | An excerpt of the file that its first line names |
| `python` | A script |

An excerpt has `...` for what it leaves out, and is wrapped as it likes.
"""

import itertools
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))
# Their commands would start this very suite, or the benchmarks.
PAGES = [page for page in MANUAL if page.stem not in ("building", "performance")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def find_blocks(page, *languages):
    return [
        (language, block)
        for language, block in BLOCK.findall(page.read_text())
        if language in languages and "./dev test" not in block
    ]


def blocks(language, pages=PAGES):
    return [
        pytest.param(block, id=f"{page.stem}-{index}")
        for page in pages
        for index, (_, block) in enumerate(find_blocks(page, language))
    ]


def assert_excerpt(excerpt, whole):
    rest = " ".join(whole.split())
    for piece in excerpt.split("..."):
        piece = " ".join(piece.split())
        assert piece in rest
        rest = rest[rest.index(piece) + len(piece) :]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "test").symlink_to(ROOT / "test")
    for page in PAGES:
        for _, program in find_blocks(page, "mlir"):
            if named := re.match(r"// (\w+\.mlir)\n", program):
                (tmp_path / named[1]).write_text(program)
    return tmp_path


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize("program", blocks("mlir"))
def test_programs(program, device):
    inputs = re.findall("// Inputs: (.*)", program) or [""]
    command = ["smalti-run", "-", f"--device={device}", "--check"]
    command += [f"--input={text}" for text in inputs[0].split()]
    run = subprocess.run(command, input=program, capture_output=True, text=True, check=False)
    assert "the results match" in run.stdout, run.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if find_blocks(page, "sh")], ids=lambda page: page.stem
)
def test_commands(page, folder):
    output = ""
    for language, block in find_blocks(page, "sh", "text"):
        if language == "sh":
            command = ["bash", "-eo", "pipefail", "-c", block.replace("./dev exec ", "")]
            output = subprocess.check_output(command, cwd=folder, text=True)
        else:
            assert_excerpt(block, output)


@pytest.mark.parametrize("script", blocks("python"))
def test_python(script, folder):
    if "import torch" in script:
        pytest.importorskip("torch", reason="PyTorch is not installed")
    assert subprocess.run([sys.executable, "-c", script], cwd=folder, check=False).returncode == 0


@pytest.mark.parametrize("block", blocks("cpp"))
def test_source_excerpts(block):
    path, excerpt = block.removeprefix("// ").split("\n", 1)
    assert_excerpt(excerpt, (ROOT / path).read_text())


def find_error(example):
    """What is wrong with an op, a type or an attribute, or ""."""
    if example.startswith(("tensor<", "#")):
        example = f"arith.constant {{example = {example}}} true"
    defined = re.findall(r"%\w+(?=:|(?:, %\w+)* = )", example)
    # Each operand starts with a wrong type, and the parser's complaint gives the right one.
    types = {name: "none" for name in re.findall(r"%\w+", example) if name not in defined}
    # A kernel that an op names is not there to be verified against.
    unverified = ["--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false"]
    command = ["smalti-opt", *(unverified if "@" in example else [])]
    while True:
        made = [name for name in types if types[name] == "!smalti.quantization"]
        arguments = ", ".join(f"{name}: {types[name]}" for name in types if name not in made)
        body = "".join(f"{name} = smalti.quantization\n" for name in made) + example
        program = f"func.func @main({arguments}) {{\n{body}\nreturn\n}}"
        run = subprocess.run(command, input=program, capture_output=True, text=True, check=False)
        typed = re.search(r"'(%\w+)' expects different type .*: '(.*)' vs 'none'", run.stderr)
        if not typed:
            return run.stderr
        types[typed[1]] = typed[2]


@pytest.mark.parametrize("block", blocks("mlir", REFERENCE))
def test_reference_examples(block):
    """Each op is valid, unless a comment before it names the constraint that it breaks."""
    examples = re.split(r"^(?=%|#|tensor<|plan\.)", block, flags=re.M)
    assert len(examples) > 1
    for before, example in itertools.pairwise(examples):
        error = find_error(re.sub("//.*", "", example))
        if invalid := re.search(r"// Invalid (\(C\d+\))", before):
            assert invalid[1] in error.split("\n")[0]
        else:
            assert error == ""


def test_reference_is_up_to_date():
    pages = runpy.run_path(ROOT / "docs" / "reference" / "generate.py")["make_pages"]()
    stale = [path.name for path, page in pages.items() if path.read_text() != page]
    assert not stale, "run `./dev exec python docs/reference/generate.py`"


def list_anchors(page):
    headings = re.findall("^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", MANUAL + REFERENCE, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub("`.*?`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in list_anchors(target), path


def test_demo():
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], text=True)
    assert output.count("equal to NumPy") == 4
    assert "ukernel" in output
