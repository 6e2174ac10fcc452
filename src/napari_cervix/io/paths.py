"""The user data directory, and paths derived from other paths."""

import os
from itertools import chain, count
from pathlib import Path


def get_user_data_directory() -> Path:
    """Return the platform's directory for this user's napari-cervix data, which may not exist yet."""
    import platformdirs

    return platformdirs.user_data_path("napari-cervix", appauthor=False)


def get_sibling_path(directory: Path, suffix: str) -> Path:
    """Return the resolved path of ``directory`` with ``suffix`` appended to its name."""
    resolved_path = directory.resolve()
    return resolved_path.with_name(resolved_path.name + suffix)


def find_unique_path(path: Path) -> Path:
    """Return the first of ``path``, ``path-2``, ``path-3``... that does not exist. A file's suffix stays last."""
    stem = path.name
    suffix = ""
    if path.is_file():
        stem = path.stem
        suffix = path.suffix
    numbered_paths = (path.with_name(f"{stem}-{number}{suffix}") for number in count(2))
    return next(candidate for candidate in chain([path], numbered_paths) if not candidate.exists())


def find_backup_path(path: Path) -> Path:
    """Return an unused sibling of ``path``: ``previous-summary.csv``, then ``previous-2-summary.csv``, and so on."""
    prefixes = chain(["previous-"], (f"previous-{number}-" for number in count(2)))
    candidates = (path.with_name(prefix + path.name) for prefix in prefixes)
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))
