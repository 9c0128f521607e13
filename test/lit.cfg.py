import json
import os
import subprocess
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
config.name = "Smalti"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python", "unit"]
config.test_source_root = str(here)
config.test_exec_root = lit_config.params.get("output", str(here.parent / "build" / "test"))
config.environment = dict(os.environ)
config.substitutions += [("%inputs", str(here / "Inputs")), ("%python", sys.executable)]

# A test that needs an instruction set says so, as in "REQUIRES: avx2".
cpu = subprocess.run(["smalti-run", "--describe-device"], capture_output=True, check=True)
config.available_features.update(json.loads(cpu.stdout)["features"])
