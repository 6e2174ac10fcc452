"""Errors of evaluation to which the command line and the window add a hint."""

from napari_cervix.errors import CervixError


class UnscaledDatasetError(CervixError):
    """A dataset states no µm per pixel, and the model or the other datasets need it."""
