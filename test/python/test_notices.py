"""The wheel carries the licence notice of each package whose code is in it."""

import shutil
import zipfile
from pathlib import Path

import pytest

BUILD = Path(shutil.which("smalti-run")).parents[1]
COPYRIGHT_HOLDERS = {
    "flatbuffers": "Google",
    "llvm-mlir-lld-polly": "University of Illinois",
    "nanobind": "Wenzel Jakob",
    "robin-map": "Thibaut Goetghebuer-Planchon",
    "spirv-tools": "Khronos",
    "vulkan-headers": "Khronos",
    "vulkan-memory-allocator": "Advanced Micro Devices",
    "xxhash": "Yann Collet",
    "zlib": "Mark Adler",
    "zstd": "Meta Platforms",
}


def test_notices():
    wheels = list(BUILD.glob("dist/*.whl"))
    if not wheels:
        pytest.skip("there is no wheel; ./dev wheel makes one")
    folder = zipfile.Path(wheels[0], "smalti/share/doc/smalti/third-party/")
    notices = {file.stem: file.read_text("utf-8") for file in folder.iterdir()}
    assert notices.keys() == COPYRIGHT_HOLDERS.keys()
    for name, holder in COPYRIGHT_HOLDERS.items():
        assert holder in notices[name]
