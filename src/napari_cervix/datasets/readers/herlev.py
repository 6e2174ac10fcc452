"""The Herlev collection (Jantzen et al., 2005) as it is distributed: a zip archive, or its unpacked contents."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from napari_cervix.datasets.samples import Dataset, ImageFile, Sample, hash_content
from napari_cervix.errors import CervixError, translate_os_errors

HERLEV_MPP = 0.201
HERLEV_CREDIT = "Herlev Pap smear collection, Jantzen et al., NiSIS (2005)"
LABELS_BY_DIRECTORY = {
    "normal_superficiel": "superficial",
    "normal_intermediate": "intermediate",
    "normal_columnar": "columnar",
    "light_dysplastic": "mild dysplasia",
    "moderate_dysplastic": "moderate dysplasia",
    "severe_dysplastic": "severe dysplasia",
    "carcinoma_in_situ": "carcinoma in situ",
}
ARCHIVE_FILENAME = "smear2005.zip"
MASK_SUFFIX = "-d.bmp"
MAX_NESTING_DEPTH = 2


def read_herlev(path: Path) -> Dataset | None:
    """Return the samples at ``path``, or None if it is not Herlev.

    The collection has no patient ids, so cells whose filenames have the same prefix form one group.
    """
    try:
        with translate_os_errors(path, "read"):
            is_archive = path.suffix.lower() == ".zip" and path.is_file()
            directories = _find_class_directories(zipfile.Path(path) if is_archive else path, MAX_NESTING_DEPTH)
            if not directories and (path / ARCHIVE_FILENAME).is_file():
                return read_herlev(path / ARCHIVE_FILENAME)
            samples = [sample for directory in sorted(directories, key=str) for sample in _iter_samples(directory)]
    except zipfile.BadZipFile as error:
        raise CervixError(f"{path} is not a complete zip file.") from error
    if not directories:
        return None
    return Dataset(path, "herlev", samples, "group", HERLEV_CREDIT)


def _find_class_directories(parent: ImageFile, max_depth: int) -> list[ImageFile]:
    """Return the children of the one directory that contains only Herlev's classes, with BMP files in them."""
    if not parent.is_dir():
        return []
    children = [child for child in parent.iterdir() if child.is_dir() and not child.name.startswith((".", "__"))]
    has_only_classes = all(child.name.lower() in LABELS_BY_DIRECTORY for child in children)
    if len(children) == 1 and max_depth and not has_only_classes:
        return _find_class_directories(children[0], max_depth - 1)
    if has_only_classes and any(file.name.lower().endswith(".bmp") for child in children for file in child.iterdir()):
        return children
    return []


def _iter_samples(directory: ImageFile) -> Iterator[Sample]:
    files = {file.name.lower(): file for file in directory.iterdir() if not file.name.startswith(".")}
    image_names = sorted(name for name in files if name.endswith(".bmp") and not name.endswith(MASK_SUFFIX))
    if not image_names:
        raise CervixError(f"{directory} is a class with no images in it.")
    label = LABELS_BY_DIRECTORY[directory.name.lower()]
    for name in image_names:
        group = f"herlev-{name.partition('-')[0]}"
        mask_file = files.get(name.replace(".bmp", MASK_SUFFIX))
        yield Sample(files[name], label, "crop", HERLEV_MPP, group, hash_content(group.encode()), mask_file=mask_file)
