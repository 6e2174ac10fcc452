"""Timing, and recording results in the manual."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DATA_DIRECTORY = Path(os.environ["CERVIX_DATA"])
CACHE_DIRECTORY = Path(tempfile.gettempdir()) / "napari-cervix-benchmarks"
"""Holds the slides and environments that take minutes to create."""
DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"

_MEASURING_SCRIPT = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class ProcessCost(NamedTuple):
    seconds: float
    peak_mb: float


def measure_seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_process(*command):
    """Run ``command`` from a small intermediate process, since a child inherits its parent's peak memory."""
    output = subprocess.check_output([sys.executable, "-c", _MEASURING_SCRIPT, *map(str, command)])
    return ProcessCost(*map(float, output.split()))


def measure_command(*arguments):
    """Run napari-cervix with ``arguments``."""
    return measure_process(sys.executable, "-m", "napari_cervix", *arguments)


def record_table(name, header, rows, page="benchmarks.md"):
    """Print a table, and write it between the two ``<!-- name -->`` markers in a ``page`` of the manual."""
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))
    print(table, flush=True)
    page_path = DOCS_DIRECTORY / page
    marker = f"<!-- {name} -->\n"
    text_before, _, text_after = page_path.read_text(encoding="utf-8").split(marker)
    page_path.write_text(f"{text_before}{marker}\n{table}\n\n{marker}{text_after}", encoding="utf-8")
