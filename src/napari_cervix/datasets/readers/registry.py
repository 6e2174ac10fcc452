"""Choosing the reader for each path on which a classifier is trained or evaluated."""

from collections.abc import Sequence
from pathlib import Path

from napari_cervix.datasets.patches.record import RECORD_FILENAME
from napari_cervix.datasets.readers.cric import find_cric_splits, read_cric_cells
from napari_cervix.datasets.readers.herlev import read_herlev
from napari_cervix.datasets.readers.image_folder import read_image_folder
from napari_cervix.datasets.readers.patch_export import read_patch_export
from napari_cervix.datasets.samples import Dataset
from napari_cervix.errors import CervixError
from napari_cervix.slide.slide import validate_mpp

MAX_SAMPLE_COUNT = 2_000_000


def open_datasets(paths: Sequence[Path], mpp: float | None = None) -> list[Dataset]:
    """List the samples of each distinct one of ``paths``.

    ``mpp`` is the scale of images in class directories that state none, and of CRIC's if there is no other data.
    """
    validate_mpp(paths[0], mpp)
    cric_mpp = mpp if all(map(find_cric_splits, paths)) else None
    distinct_paths = {path.resolve(): path for path in paths}.values()
    datasets = [_open_dataset(path, mpp, cric_mpp) for path in distinct_paths]
    if sum(len(dataset.samples) for dataset in datasets) > MAX_SAMPLE_COUNT:
        raise CervixError(f"{paths[0]} has over {MAX_SAMPLE_COUNT:,} images, the limit.")
    return datasets


def _open_dataset(path: Path, fallback_mpp: float | None, cric_mpp: float | None) -> Dataset:
    if (path / RECORD_FILENAME).is_file():
        return read_patch_export(path)
    return read_cric_cells(path, cric_mpp) or read_herlev(path) or read_image_folder(path, fallback_mpp)
