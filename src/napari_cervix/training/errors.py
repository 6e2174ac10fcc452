"""Errors of training to which the command line and the window add a hint."""

from napari_cervix.errors import CervixError


class ModelKindMismatchError(CervixError):
    """The base model is of the kind ``base_kind``, and another kind was requested."""

    def __init__(self, message: str, base_kind: str = "") -> None:
        super().__init__(message)
        self.base_kind = base_kind


class InputTooLargeError(CervixError):
    """At the model's scale, the images need a larger input than a classifier supports."""


class InsufficientDecisionsError(CervixError):
    """The slides have neither labeled cells of both classes nor a negative slide, so there is nothing to adapt to."""
