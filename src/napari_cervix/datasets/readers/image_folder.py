"""The ImageFolder layout: a directory for each class, optionally within splits and divided into patients."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from napari_cervix.annotations.patient_ids import normalize_patient_id
from napari_cervix.datasets.readers.herlev import LABELS_BY_DIRECTORY, MASK_SUFFIX
from napari_cervix.datasets.samples import ID_LENGTH, Dataset, Sample
from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.slide.discovery import IMAGE_SUFFIXES
from napari_cervix.slide.readers.base import UM_PER_INCH
from napari_cervix.slide.readers.image import ImageReader
from napari_cervix.slide.slide import OVERVIEW_MPP
from napari_cervix.storage.slide_record import compute_fingerprint
from napari_cervix.storage.work_directory import WORK_DIRECTORY_SUFFIX

SPLITS_BY_DIRECTORY = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def read_image_folder(path: Path, fallback_mpp: float | None) -> Dataset:
    """Return the samples in the class directories of ``path``. ``fallback_mpp`` is for images that state no scale."""
    with translate_os_errors(path, "read"):
        samples = [
            sample
            for split, split_directory in _find_split_directories(path)
            for class_directory in _list_subdirectories(split_directory)
            for sample in _iter_samples(class_directory, split)
        ]
    if not samples:
        cause = "it has no class folders" if path.exists() else "it does not exist"
        raise CervixError(f"{path} is not a folder of labelled images, nor Herlev or CRIC: {cause}.")
    samples = _assign_scales(_assign_source_ids(samples), fallback_mpp)
    return Dataset(path, "folder", samples, "group" if all(sample.group for sample in samples) else "image")


def _find_split_directories(path: Path) -> list[tuple[str, Path]]:
    """Return each split with its directory. A dataset without splits is one directory, whose split is ""."""
    if not path.is_dir():
        return []
    split_directories = [
        (SPLITS_BY_DIRECTORY[child.name.lower()], child)
        for child in _list_subdirectories(path)
        if child.name.lower() in SPLITS_BY_DIRECTORY
    ]
    return split_directories or [("", path)]


def _assign_source_ids(samples: list[Sample]) -> list[Sample]:
    """A patient's directory may have their name, so their id is derived from their first image."""
    first_files = {sample.group: sample.file for sample in reversed(samples) if sample.group}
    source_ids = {group: compute_fingerprint(Path(str(file)))[:ID_LENGTH] for group, file in first_files.items()}
    return [replace(sample, source_id=source_ids.get(sample.group, "")) for sample in samples]


def _assign_scales(samples: list[Sample], fallback_mpp: float | None) -> list[Sample]:
    """Give each sample its stated scale, or else ``fallback_mpp``. If one has neither, none gets a scale."""
    scaled_samples = []
    for sample in samples:
        mpp = _read_stated_mpp(Path(str(sample.file))) or fallback_mpp
        if mpp is None:
            return samples
        scaled_samples.append(replace(sample, mpp=mpp))
    return scaled_samples


def _read_stated_mpp(path: Path) -> float | None:
    """Decode the image only if its header has a microscope's resolution."""
    dpi = 0.0
    # An unreadable image is reported when its pixels are read.
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
        dpi = min(image.info.get("dpi", (0.0,)))
    if dpi > UM_PER_INCH / OVERVIEW_MPP:
        return ImageReader(path).get_stated_mpp(path)
    return None


def _list_subdirectories(path: Path) -> list[Path]:
    return sorted(child for child in path.iterdir() if child.is_dir() and not _is_hidden(child.name))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__")) or name.endswith(WORK_DIRECTORY_SUFFIX)


def _iter_samples(class_directory: Path, split: str) -> Iterator[Sample]:
    herlev_label = LABELS_BY_DIRECTORY.get(class_directory.name.lower())
    files = sorted(file for file in class_directory.rglob("*") if file.suffix.lower() in IMAGE_SUFFIXES)
    files = [file for file in files if not any(map(_is_hidden, file.relative_to(class_directory).parts))]
    if herlev_label:
        files = [file for file in files if not file.name.endswith(MASK_SUFFIX)]
    if not files:
        raise CervixError(f"{class_directory} is a class with no images in it.")
    for file in files:
        *subdirectory_names, _ = file.relative_to(class_directory).parts
        group = ""
        if subdirectory_names:
            patient_id = subdirectory_names[0]
            group = f"folder-{normalize_patient_id(patient_id) or patient_id}"
        yield Sample(file, herlev_label or class_directory.name, "crop", None, group, split=split)
