"""Runs the unit, sanitizer, lit and Python tests, and ends with their counts together."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# Any message from the validation layers, which check every SPIR-V module and all
# synchronization, stops the test that caused it.
VALIDATION = {
    "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
    "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
    "VK_KHRONOS_VALIDATION_DEBUG_ACTION": ("VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK"),
}


def count(report, status):
    """A suite that crashed, or left no report, counts as a failure."""
    counts = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else []:
        marks = {child.tag for child in case}
        failed = marks & {"failure", "error"}
        counts["failed" if failed else "skipped" if "skipped" in marks else "passed"] += 1
    if status != 0 or not counts:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main():
    build, tests = Path(sys.argv[1]), Path(__file__).parent
    output = build / "test"
    report = output / "report.xml"
    suites = [
        *(
            [build / "bin" / name, "--gtest_brief=1", f"--gtest_output=xml:{report}"]
            for name in ("smalti-unit-tests", "smalti-asan-tests", "smalti-tsan-tests")
        ),
        [
            "lit",
            "-sv",
            "--show-unsupported",
            f"-Doutput={output}",
            f"--xunit-xml-output={report}",
            tests,
        ],
        ["pytest", "-q", "-rfEs", "-n", "auto", f"--junitxml={report}", tests / "python"],
    ]
    total = Counter()
    for command in suites:
        report.unlink(missing_ok=True)
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | VALIDATION | {"SMALTI_CACHE_DIR": cache}
            status = subprocess.run(command, env=environment, check=False).returncode
        total += count(report, status)
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
