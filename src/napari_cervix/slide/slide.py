"""An open slide."""

import copy
import math
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.slide.cache import Pixels
from napari_cervix.slide.errors import MissingScaleError, NonSquarePixelsError
from napari_cervix.slide.focus_stacking import FocusStackReader
from napari_cervix.slide.pyramid import Pyramid, resize_pixels
from napari_cervix.slide.readers.base import SlideReader
from napari_cervix.slide.readers.registry import open_reader
from napari_cervix.storage.work_directory import WorkDirectory

if TYPE_CHECKING:
    import dask.array as da

USER_MPP_RANGE = (0.01, 100.0)
OVERVIEW_MPP = 3.0
"""A scale saved in the work directory takes precedence over a stated one that is coarser than this."""
MPP_TOLERANCE = 0.01
"""Two scales whose relative difference is smaller count as one, as 0.228 and a stated 0.2276 do."""
ASSUMED_MPP = 0.25
"""For focus stacking of a slide that has no scale."""
MIN_BACKGROUND_INTENSITY = 90
MAX_REGION_PIXELS = 500_000_000
"""Of the array that `Slide.read_region` returns, which then takes 1.5 GB."""
SYNTHETIC_SCANNER = "SYNTHETIC"
"""The scanner model that synthetic slides state."""


def validate_mpp(path: str | PathLike[str], mpp: float | None) -> None:
    """Raise `CervixError`, naming ``path``, unless the user's ``mpp`` is None or in `USER_MPP_RANGE`."""
    min_mpp, max_mpp = USER_MPP_RANGE
    if mpp is not None and not min_mpp <= mpp <= max_mpp:
        raise CervixError(f"{path} cannot have {mpp} µm per pixel: give {min_mpp} to {max_mpp:g}.")


class Slide:
    """A read-only slide. It may be shared between threads, and pickles as its path, scale and focal plane."""

    def __init__(
        self, path: str | PathLike[str], mpp: float | None = None, *, fallback_mpp: float | None = None
    ) -> None:
        """Open ``path``. ``mpp`` overrides its scale, and ``fallback_mpp`` applies only if none is stated or saved."""
        validate_mpp(path, mpp)
        validate_mpp(path, fallback_mpp)
        self.path = Path(path)
        self._absolute_path = self.path.absolute()
        self._plane: int | None = 0
        self._default_view: Slide | None = None
        """The slide in plane 0, if this object is the view of another plane."""
        self._plane_views: dict[int | None, Slide] = {}
        self.reader = open_reader(self._absolute_path)
        self.pyramid = Pyramid(self.reader)
        self.width = self.reader.levels[0].width
        self.height = self.reader.levels[0].height
        self.planes = self.reader.planes
        """The focal planes, counted from the default one, which is 0."""
        self.mpp: float | None = mpp or self._read_default_mpp() or fallback_mpp
        """µm per level-0 pixel; None if neither the file nor the user gave a scale."""

    @cached_property
    def work_directory(self) -> WorkDirectory:
        """The first access reads 4 MiB of the file, for its fingerprint."""
        if self._default_view:
            return self._default_view.work_directory
        return WorkDirectory(self._absolute_path)

    @property
    def id(self) -> str:
        """A pseudonymous identifier, derived from the file's content."""
        return self.work_directory.fingerprint[:16]

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def is_synthetic(self) -> bool:
        return self.reader.scanner.endswith(SYNTHETIC_SCANNER)

    def _read_default_mpp(self) -> float | None:
        """Return the scale that the file states or that was saved in its work directory."""
        stated_mpp = self.reader.get_stated_mpp(self.path)
        if self.accepts_saved_mpp:
            return self.work_directory.load_mpp() or stated_mpp
        return stated_mpp

    @property
    def accepts_saved_mpp(self) -> bool:
        """Whether a scale saved in the work directory applies: the file states none, or one above `OVERVIEW_MPP`."""
        try:
            stated_mpp = self.reader.get_stated_mpp(self.path)
        except NonSquarePixelsError:
            return False
        return stated_mpp is None or stated_mpp > OVERVIEW_MPP

    @cached_property
    def overridden_mpp(self) -> float | None:
        """The stated or saved scale, if the slide was opened with a different `mpp`."""
        # Pixels that are far from square give no single scale to override.
        with suppress(CervixError):
            default_mpp = self._read_default_mpp()
            if default_mpp and not math.isclose(default_mpp, self.require_mpp(), rel_tol=MPP_TOLERANCE):
                return default_mpp
        return None

    @property
    def mpp_xy(self) -> tuple[float, float]:
        """The scale along each axis, of which `mpp` is the mean."""
        mpp = self.require_mpp()
        stated_mpp_xy = self.reader.stated_mpp_xy
        if stated_mpp_xy and sum(stated_mpp_xy) / 2 == mpp:
            return stated_mpp_xy
        return mpp, mpp

    def require_mpp(self) -> float:
        """Return `mpp`, or raise `MissingScaleError` if there is none."""
        if self.mpp is None:
            raise MissingScaleError(f"{self.path} states no scale.")
        return self.mpp

    def describe_scale_override(self) -> str:
        """Return the warning for an overridden scale, or "" if there is none."""
        if self.overridden_mpp is None:
            return ""
        return (
            f"The given scale {self.mpp:g} overrides the scale of {self.path.name}, "
            f"{self.overridden_mpp:.4g} µm per pixel. Every size and result uses {self.mpp:g}."
        )

    def select_plane(self, plane: int | None) -> Slide:
        """Return a view of this slide in the focal plane nearest to ``plane`` or, for None, all in focus."""
        default_view = self._default_view or self
        if plane is not None:
            plane = self.clamp_plane(plane)
        if plane == 0 or len(self.planes) == 1:
            return default_view
        if plane not in self._plane_views:
            # If two threads create the same view, both get the first.
            self._plane_views.setdefault(plane, default_view._create_plane_view(plane))
        return self._plane_views[plane]

    def _create_plane_view(self, plane: int | None) -> Slide:
        reader: SlideReader
        if plane is None:
            plane_readers = [self.select_plane(index).reader for index in self.planes]
            reader = FocusStackReader(self.reader, plane_readers, self.mpp or ASSUMED_MPP)
        else:
            reader = self.reader.select_plane(plane)
        view = copy.copy(self)
        view.reader = reader
        view.pyramid = Pyramid(reader, self.pyramid.cache)
        view._default_view = self
        view._plane = plane
        # The cached arrays read the default plane.
        vars(view).pop("levels", None)
        return view

    def clamp_plane(self, plane: int) -> int:
        """Return the one of `planes` that is nearest to ``plane``."""
        return min(max(plane, self.planes[0]), self.planes[-1])

    def find_sharpest_plane(self, x: float, y: float) -> int:
        """Return the focal plane in which the level-0 point (``x``, ``y``) is sharpest."""
        stacked_view = self.select_plane(None)
        if not isinstance(stacked_view.reader, FocusStackReader):
            return 0
        # Decoding the block, at up to 1 µm per pixel, records the planes that were selected for it.
        level = stacked_view.pyramid.choose_level(1 / (self.mpp or ASSUMED_MPP))
        stacked_view.pyramid.read_region(level, int(x) >> level, int(y) >> level, 1, 1)
        return int(stacked_view.reader.get_planes_at(np.array([[x, y]]))[0])

    @cached_property
    def levels(self) -> list[da.Array]:
        """Lazy (height, width, 3) RGB uint8 arrays, largest first, each about half the one before."""
        from napari_cervix.slide.dask_arrays import create_dask_levels

        return create_dask_levels(self)

    def read_region(self, x: float, y: float, width: float, height: float, mpp: float | None = None) -> np.ndarray:
        """Return the box at (``x``, ``y``) of ``width`` by ``height`` level-0 pixels as (rows, columns, 3) RGB uint8.

        The result has ``mpp`` µm per pixel, or full resolution for None, and the background color outside the slide.
        Raise `CervixError` if the box is empty, the result is too large, or a part of it cannot be decoded.
        """
        box = Box(x, y, width, height)
        description = f"The region {x:g},{y:g},{width:g},{height:g} of {self.path}"
        if not all(map(math.isfinite, box)) or box.is_empty:
            raise CervixError(f"{description} must be finite, with a positive width and height.")
        validate_mpp(self.path, mpp)
        downsample = 1 if mpp is None else mpp / self.require_mpp()
        output_width = max(1, round(width / downsample))
        output_height = max(1, round(height / downsample))
        # A stated scale of 0.2281 would otherwise make a request for 0.456 decode four times the pixels.
        level = self.pyramid.choose_level(downsample * (1 + MPP_TOLERANCE))
        left, top, level_width, level_height = (round(value / 2**level) for value in box)
        if output_width * output_height > MAX_REGION_PIXELS or level_width * level_height > 4 * MAX_REGION_PIXELS:
            raise CervixError(
                f"{description} exceeds the limit of {MAX_REGION_PIXELS // 10**6} megapixels: "
                "request a smaller box or a larger mpp."
            )
        fill_color = None if self.box.contains_box(box) else self.background_color
        pixels = self.pyramid.read_region(level, left, top, max(1, level_width), max(1, level_height), fill_color)
        if pixels.unreadable is not None:
            raise CervixError(f"{description} could not be read: the file is damaged there, or cannot be reached.")
        return resize_pixels(pixels, output_width, output_height).rgb

    def read_thumbnail(self, max_size_px: int) -> Pixels:
        """Return the largest pyramid level whose width and height are at most ``max_size_px``, or else the smallest."""
        levels = self.pyramid.levels
        fitting_indices = (index for index, level in enumerate(levels) if max(level.width, level.height) <= max_size_px)
        index = next(fitting_indices, len(levels) - 1)
        return self.pyramid.read_region(index, 0, 0, levels[index].width, levels[index].height)

    @cached_property
    def background_color(self) -> np.ndarray:
        """The RGB uint8 color where there is no specimen. It is biased bright, so that less counts as background."""
        if self._default_view:
            return self._default_view.background_color
        rgb, unreadable = self.read_thumbnail(1024)
        samples = rgb.reshape(-1, 3)[::3] if unreadable is None else rgb[~unreadable]
        if not len(samples):
            return np.full(3, 255, np.uint8)
        return np.percentile(samples, 98, axis=0).astype(np.uint8)

    def require_brightfield(self) -> None:
        """Raise `CervixError` if the background is dark, as in a fluorescence scan."""
        if self.background_color.min() < MIN_BACKGROUND_INTENSITY:
            raise CervixError(f"{self.path} is not a brightfield scan: its background is dark.")

    def close(self) -> None:
        """Release the file and the cached pixels."""
        self.reader.close()
        self.pyramid.cache.clear()
        self._plane_views.clear()

    def __enter__(self) -> Slide:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __copy__(self) -> Slide:
        duplicate = object.__new__(Slide)
        vars(duplicate).update(vars(self))
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_plane, (self._absolute_path, self.mpp, self._plane)

    def __repr__(self) -> str:
        return f"Slide({str(self.path)!r}, mpp={self.mpp})"


def _open_plane(path: Path, mpp: float | None, plane: int | None) -> Slide:
    return Slide(path, mpp).select_plane(plane)
