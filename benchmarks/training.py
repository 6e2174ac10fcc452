"""The default training, start to report, on 5,000 exported patches."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import measure_command
from benchmarks.slides import write_annotated_mosaic

PATCH_COUNT = 5000


def main():
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        slide_path = write_annotated_mosaic(directory / "a.ndpi")
        measure_command("patches", slide_path, "--out", directory / "patches", "--max-normal", 10**6)
        patch_paths = sorted(directory.glob("patches/*/*/*.png"))
        for surplus_path in np.random.default_rng(0).permutation(patch_paths)[PATCH_COUNT:]:
            surplus_path.unlink()
        cost = measure_command("train", directory / "patches", "--out", directory / "model", "--device", "cpu")
        auc = json.loads((directory / "model" / "metrics.json").read_bytes())["auc"]
    print(f"Default training: {cost.seconds:.0f} s, {cost.peak_mb:,.0f} MB; AUC {auc:.3f} on held-out blocks")


if __name__ == "__main__":
    main()
