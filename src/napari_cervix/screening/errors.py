"""The errors of screening."""

from napari_cervix.errors import CervixError


class DamagedSlideError(CervixError):
    """Part of a slide could not be read, so its run is partial."""
