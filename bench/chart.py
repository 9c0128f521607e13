"""Draws the products' ratios from the saved output of `./dev bench`."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

# The tables to draw, by how their titles start, and what their ratios are to.
PEERS = {
    "Layers": "ggml",
    "Large products": "the best peer",
    "Small products": "the best peer",
    "Narrow products": "the best peer",
    "4-bit weights in groups of 32": "the best peer",
}
MARKERS = "os^vDP"
TICKS = [0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8]

# For each type, the ratio at each shape.
type Panel = dict[str, dict[str, float]]


def read_rows(output: str) -> Iterator[tuple[str, list[str]]]:
    """The cells of each row of each table, with its title."""
    for title, table in re.findall(r"(.+)\n\n((?:\|.*\n)+)", output):
        for line in table.splitlines()[2:]:
            yield title, [cell.strip() for cell in line.strip("|").split("|")]


def read_panels(output: str) -> dict[str, Panel]:
    """One for each device and number of threads."""
    panels: dict[str, Panel] = {}
    for title, cells in read_rows(output):
        work, _, device = title.partition(", in ")[0].partition(" on ")
        if work in PEERS:
            shape, element = cells[0].rsplit(" ", 1)
            if work.startswith("4-bit"):
                element += f", {cells[1]} activations"
            heading = f"{device.replace('(s)', '' if ' 1 ' in device else 's')}, over {PEERS[work]}"
            panels.setdefault(heading, {}).setdefault(element, {})[shape] = float(cells[-1])
    return panels


def draw(axes: Any, heading: str, panel: Panel) -> None:
    shapes = list(dict.fromkeys(shape for ratios in panel.values() for shape in ratios))
    for index, (element, ratios) in enumerate(panel.items()):
        # Each type has a height of its own, so that equal ratios do not hide each other.
        offset = 0.5 * (index + 0.5) / len(panel) - 0.25
        rows = [shapes.index(shape) + offset for shape in ratios]
        axes.plot(list(ratios.values()), rows, MARKERS[index], markersize=5, label=element)
    low, high = axes.dataLim.intervalx
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_xlim(min(low, 1) / 1.1, max(high, 1) * 1.1)
    axes.set_yticks(range(len(shapes)), shapes)
    axes.invert_yaxis()
    axes.minorticks_off()
    axes.grid(color="0.9")
    axes.set_title(heading)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.07), ncols=3, frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG")
    parser.add_argument("-o", "--output", required=True, type=Path, help="an .svg or .png file")
    arguments = parser.parse_args()
    try:
        panels = read_panels("\n".join(log.read_text() for log in arguments.logs))
    except OSError as error:
        parser.error(str(error))
    if not panels:
        parser.error("the logs have no table of vulkan-layers or cpu-matmul")

    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "smalti"})
    size = 5 * len(panels), 4.8
    figure, grid = plt.subplots(1, len(panels), figsize=size, squeeze=False, layout="constrained")
    figure.suptitle("Smalti's speed, by M x N x K and type")
    for axes, (heading, panel) in zip(grid[0], panels.items(), strict=True):
        draw(axes, heading, panel)
    figure.savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
