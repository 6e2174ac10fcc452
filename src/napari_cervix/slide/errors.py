"""The errors of opening and reading a slide."""

from napari_cervix.errors import CervixError


class MissingScaleError(CervixError):
    """The operation needs the slide's µm per pixel, which is neither stated, saved nor given."""


class NonSquarePixelsError(CervixError):
    """The slide's two stated scales differ too much for their mean to be used, so a scale must be given."""


class UnreadableBlockError(Exception):
    """A reader cannot decode one block. The pyramid catches this and marks the block's pixels as unreadable."""
