"""A virtual environment for each baseline. It shares our packages where it needs no other version."""

import site
import subprocess
import venv
from pathlib import Path

from benchmarks.harness import CACHE_DIRECTORY

# WSInfer needs TorchScript, which the newest torch lacks, and napari-wsi fails with the newest zarr.
REQUIREMENTS = {
    "tiatoolbox": ["tiatoolbox>=2.1,<2.2"],
    "wsinfer": ["wsinfer==0.6.1", "zarr<3", "torch<2.13", "torchvision<0.28"],
    "napari_wsi": ["napari-wsi[openslide]", "zarr<3.2"],
}


def get_baseline_command(name):
    """Return the interpreter and the script of the baseline ``name``, and install it on first use."""
    environment_directory = CACHE_DIRECTORY / "environments" / name
    interpreter = environment_directory / "bin" / "python"
    marker_path = environment_directory / "ready"
    if not marker_path.exists():
        venv.create(environment_directory, clear=True, symlinks=True)
        site_directory = next(environment_directory.glob("lib/*/site-packages"))
        (site_directory / "shared.pth").write_text("\n".join(site.getsitepackages()))
        subprocess.run(
            [interpreter, "-m", "pip", "install", "--quiet", "--no-compile", *REQUIREMENTS[name]], check=True
        )
        marker_path.touch()
    return interpreter, Path(__file__).with_name(f"with_{name}.py")
