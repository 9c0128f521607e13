"""Writes the op and pass reference in this folder, from the .td files.

Run it as `./dev exec python docs/reference/generate.py`.
"""

import re
import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
INCLUDE = FOLDER.parents[1] / "include"
# What only C++ code needs, and tables that repeat the syntax.
CLUTTER = [
    r"^<!--.*\n|^\[TOC\]\n",
    r" \(::smalti::[\w:]+\)$",
    r"^(Traits|Interfaces|Effects): .*\n",
    r"^#### (Attributes|Operands|Results|Parameters):\n\n([<|].*\n)+",
    r"^## Enums\n(.*\n)*",
]


def document(source: str, *flags: str) -> str:
    mlir = subprocess.check_output(["llvm-config", "--includedir"], text=True).strip()
    command = ["mlir-tblgen", *flags, f"-I{INCLUDE}", f"-I{mlir}", f"{INCLUDE}/smalti/{source}"]
    text = subprocess.check_output(command, text=True)
    for pattern in CLUTTER:
        text = re.sub(pattern, "", text, flags=re.M)
    return text


def tabulate(text: str) -> str:
    """A table of the ops or passes in `text`, with their summaries."""
    rows = [
        f"| [`{name}`](#{name.replace('.', '')}) | {summary} |\n"
        for name, summary in re.findall(r"^### `(.*)`\n\n_(.*)_$", text, re.M)
    ]
    return "| Name | Summary |\n|---|---|\n" + "".join(rows)


def describe_dialect(name: str) -> str:
    source = f"Dialect/{name.title()}/IR/{name.title()}Ops.td"
    text = document(source, "-gen-dialect-doc", f"-dialect={name}")
    text = text.replace(f"# '{name}' Dialect", f"# The `{name}` dialect")
    return text.replace("## Operations\n", f"## Operations\n\n{tabulate(text)}")


def describe_passes() -> str:
    text = document("Passes.td", "-gen-pass-doc").replace("### `-", "### `")
    order = "[Design](../design.md#the-pipeline) shows their order."
    return f"# Passes\n\nEach is a flag of `smalti-opt`. {order}\n\n{tabulate(text)}\n{text}"


def make_pages() -> dict[Path, str]:
    pages = {name: describe_dialect(name) for name in ("smalti", "plan", "tile")}
    pages["passes"] = describe_passes()
    notice = "<!-- Written by generate.py from the .td files. Edit those instead. -->"
    return {
        FOLDER / f"{name}.md": re.sub(r"\n{3,}", "\n\n", f"{notice}\n\n{text}").rstrip() + "\n"
        for name, text in pages.items()
    }


if __name__ == "__main__":
    for path, page in make_pages().items():
        path.write_text(page)
