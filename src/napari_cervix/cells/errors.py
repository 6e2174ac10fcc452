"""Errors of cell grading to which the command line and the window add a hint."""

from napari_cervix.errors import CervixError
from napari_cervix.models.errors import ModelKindError


class ClassifierRequiredError(ModelKindError):
    """Grading was given a screener."""


class UnscaledModelError(CervixError):
    """The classifier was trained on images without a scale, so no slide can be resampled for it."""
