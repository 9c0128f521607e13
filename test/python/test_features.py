"""The compiler's list of features keeps up with what the runtime reports."""

import json
import subprocess
from pathlib import Path

import smalti

INPUTS = Path(__file__).parents[1] / "Inputs"


def test_any_real_feature_can_be_left_out_of_a_device_that_lacks_it():
    devices = [smalti.describe("cpu"), smalti.describe("vulkan")]
    devices += [json.loads(path.read_text()) for path in INPUTS.rglob("*.json")]
    features = {name for device in devices for name in device.get("features", [])}
    # A comma would start another name.
    flags = [f"--without={name.split(',')[0]}" for name in features]
    command = ["smalti-compile", "-", '--target={"kind": "vulkan"}', *flags, "-o", "-"]
    assert subprocess.check_output(command, input=b"module {}").startswith(b"\x89SMALTI")
