"""Which files are slides, and which entries of a directory are excluded."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.slide.exported_images import is_derived_image, is_region_crop

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
SCANNER_SUFFIXES = (".ndpi", ".svs", ".dcm", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".avs")
SLIDE_SUFFIXES = SCANNER_SUFFIXES + IMAGE_SUFFIXES
UNSUPPORTED_SUFFIXES = (
    *(".isyntax", ".i2syntax", ".vsi", ".ets", ".kfb", ".sdpc", ".mds", ".mdsx", ".tmap", ".ibl", ".zyp", ".tron"),
    *(".qptiff", ".btf", ".tf2", ".tf8", ".ndpis", ".afi", ".szi", ".dzi", ".zvi", ".nd2", ".lif", ".oir", ".ims"),
    *(".jp2", ".j2k", ".jxl", ".jxr", ".webp", ".heic", ".avif", ".gif", ".dicom", ".zip"),
)
MIN_UNKNOWN_SLIDE_BYTES = 20 * 2**20
"""A file of at least this size is reported whatever its suffix, because it may be another vendor's slide."""
MAX_EXCLUSIONS_IN_ERROR = 5
_TEXT_SUFFIXES = (".csv", ".geojson", ".json", ".ndpa", ".xml", ".html")
_WORK_DIRECTORY_PATTERNS = ("*.cervix", "*.cervix.moved*")


@dataclass(frozen=True)
class ExcludedPath:
    """A directory entry that may be or contain a slide, and is not processed."""

    path: Path
    reason: str

    def __str__(self) -> str:
        return f"{self.path} was excluded: {self.reason}."


@dataclass(frozen=True)
class SlideListing:
    slide_paths: list[Path]
    excluded: list[ExcludedPath]


def find_slides(paths: Iterable[Path]) -> SlideListing:
    """List each file in ``paths`` and each slide directly inside a directory in ``paths``, once.

    Raise `CervixError` for a directory that contains no supported slide.
    """
    slide_paths: dict[Path, Path] = {}
    excluded: dict[Path, ExcludedPath] = {}
    requested_paths = set()
    for path in paths:
        requested_paths.add(path.resolve())
        listing = SlideListing([path], [])
        if path.is_dir():
            listing = list_directory(path)
            require_slides(path, listing)
        for slide_path in listing.slide_paths:
            slide_paths.setdefault(slide_path.resolve(), slide_path)
        for entry in listing.excluded:
            excluded.setdefault(entry.path.resolve(), entry)
    unrequested = [entry for resolved_path, entry in excluded.items() if resolved_path not in requested_paths]
    return SlideListing(list(slide_paths.values()), unrequested)


def list_directory(directory: Path) -> SlideListing:
    """List the entries of ``directory``. Masks, heatmaps, results and work directories are in neither list."""
    with translate_os_errors(directory, "read"):
        entries = sorted(entry for entry in directory.iterdir() if not entry.name.startswith("."))
    slide_paths = []
    excluded = []
    for entry in entries:
        if entry.is_dir():
            if not _is_auxiliary_directory(entry):
                excluded.append(ExcludedPath(entry, "it is a subdirectory, which is not searched"))
        elif entry.suffix.lower() in SLIDE_SUFFIXES:
            if not is_derived_image(entry):
                slide_paths.append(entry)
        elif _is_unsupported_slide(entry):
            excluded.append(ExcludedPath(entry, f"the format {entry.suffix or '(no suffix)'} is not supported"))
    crop_paths = set(filter(is_region_crop, slide_paths))
    # A directory that contains only crops was requested for those crops.
    if len(crop_paths) < len(slide_paths):
        slide_paths = [path for path in slide_paths if path not in crop_paths]
        excluded += [ExcludedPath(path, "it is an exported crop of a slide") for path in sorted(crop_paths)]
    return SlideListing(slide_paths, excluded)


def require_slides(directory: Path, listing: SlideListing) -> None:
    """Raise `CervixError`, with the excluded entries, if the ``listing`` of ``directory`` has no slide."""
    if listing.slide_paths:
        return
    details = [f"{entry.path.name} ({entry.reason})" for entry in listing.excluded[:MAX_EXCLUSIONS_IN_ERROR]]
    if len(listing.excluded) > len(details):
        details.append(f"and {len(listing.excluded) - len(details)} more")
    if details:
        raise CervixError(f"{directory} is a folder with no slides in it that can be read: {', '.join(details)}.")
    raise CervixError(f"{directory} is a folder with no slides in it.")


def _is_unsupported_slide(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        return True
    with suppress(OSError):
        return suffix not in _TEXT_SUFFIXES and path.stat().st_size >= MIN_UNKNOWN_SLIDE_BYTES
    return False


def _is_auxiliary_directory(directory: Path) -> bool:
    """Return whether ``directory`` is a work directory, a model, a MIRAX slide's data, or has only results."""
    if any(map(directory.match, _WORK_DIRECTORY_PATTERNS)):
        return True
    with suppress(OSError):
        if (directory / "model.json").is_file():
            return True
        if directory.with_name(f"{directory.name}.mrxs").is_file() or (directory / "run.json").is_file():
            return True
        entries = [entry for entry in directory.iterdir() if not entry.name.startswith(".")]
        return bool(entries) and all(map(_is_screening_result, entries))
    return False


def _is_screening_result(path: Path) -> bool:
    return path.match("summary*.csv") or path.match("index*.html") or (path / "run.json").is_file()
