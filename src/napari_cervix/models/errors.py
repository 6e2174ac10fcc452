"""The errors of loading and building models."""

from napari_cervix.errors import CervixError


class ModelKindError(CervixError):
    """A model is not of the kind that an operation requires."""


class WeightsDownloadError(CervixError):
    """ImageNet weights could not be downloaded."""
