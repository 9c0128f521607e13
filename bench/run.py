"""Times Smalti beside its peers in one run, checks every output, and prints ratios."""

import argparse
import os
from collections.abc import Callable

import cpu_elementwise
import cpu_matmul
import decoder
import encoder
import interfaces
import onnx_calls
import scaling
import sizes
import vulkan_elementwise
import vulkan_encoder
import vulkan_layers
import vulkan_matmul
from harness import Settings

SUITES: dict[str, Callable[[Settings], None]] = {
    "cpu-matmul": cpu_matmul.run,
    "cpu-elementwise": cpu_elementwise.run,
    "cpu-sizes": sizes.run_cpu,
    "vulkan-layers": vulkan_layers.run,
    "vulkan-matmul": vulkan_matmul.run,
    "vulkan-sizes": sizes.run_vulkan,
    "vulkan-elementwise": vulkan_elementwise.run,
    "interfaces": interfaces.run,
    "scaling": scaling.run,
    "onnx": onnx_calls.run,
    "encoder": encoder.run,
    "vulkan-encoder": vulkan_encoder.run,
    "decoder": decoder.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to time each case")
    parser.add_argument("--threads", type=int, default=1, help="CPU threads, on both sides")
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--small", action="store_true", help="leave out the large cases")
    parser.add_argument("--seed", type=int, default=0, help="for the randomly drawn cases")
    parser.add_argument("--avx2", action="store_true", help="hold the CPU's products to AVX2")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite named {', '.join(sorted(unknown))}")
    if arguments.avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    settings = Settings(
        **{name: value for name, value in vars(arguments).items() if name != "suites"}
    )
    for name in arguments.suites or SUITES:
        SUITES[name](settings)


if __name__ == "__main__":
    main()
