"""Errors of scan registration."""

from napari_cervix.errors import CervixError


class AlignmentError(CervixError):
    """Two scans could not be aligned."""


class ScanMismatchError(AlignmentError):
    """The scans do not show the same cells, or show too few to decide."""


class LandmarkError(AlignmentError):
    """The user's landmarks are too few, too close together, or inconsistent."""
