"""Reading a slide at a requested scale."""

import math
from dataclasses import dataclass
from fractions import Fraction

from napari_cervix.errors import CervixError
from napari_cervix.slide.cache import Pixels
from napari_cervix.slide.pyramid import resize_pixels
from napari_cervix.slide.slide import Slide

SCALE_TOLERANCE = 0.01
MAX_DENOMINATOR = 63
MAX_UPSAMPLING = 2.5


@dataclass(frozen=True)
class ResampledSlide:
    """A slide in pixels of ``scale`` level-0 pixels each. A simple fraction resamples every tile identically."""

    slide: Slide
    scale: Fraction

    @classmethod
    def from_mpp(cls, slide: Slide, mpp: float) -> ResampledSlide:
        """Resample ``slide`` by the simplest fraction that gives a scale within 1% of ``mpp``."""
        target_scale = mpp / slide.require_mpp()
        octave = Fraction(2) ** math.floor(math.log2(target_scale))
        candidates = (
            Fraction(target_scale / octave).limit_denominator(denominator) * octave
            for denominator in range(1, MAX_DENOMINATOR + 1)
        )
        return cls(slide, next(scale for scale in candidates if abs(scale / target_scale - 1) <= SCALE_TOLERANCE))

    @classmethod
    def create_for_analysis(cls, slide: Slide, mpp: float) -> ResampledSlide:
        """As `from_mpp`, but raise `CervixError` if ``slide`` is too coarse for ``mpp`` or is not brightfield."""
        if slide.require_mpp() > MAX_UPSAMPLING * mpp:
            raise CervixError(f"{slide.path} is too coarse: it has {slide.mpp:.3g} µm per pixel and {mpp:g} is needed.")
        slide.require_brightfield()
        return cls.from_mpp(slide, mpp)

    @property
    def width(self) -> int:
        return math.ceil(self.slide.width / self.scale)

    @property
    def height(self) -> int:
        return math.ceil(self.slide.height / self.scale)

    @property
    def mpp(self) -> float:
        return self.slide.require_mpp() * self.scale

    def read_region(self, x: int, y: int, width: int, height: int) -> Pixels:
        """Return a rectangle in resampled pixels, with the slide's background color outside the slide."""
        pyramid = self.slide.pyramid
        background_color = self.slide.background_color
        level = pyramid.choose_level(float(self.scale))
        # One period is input_period pixels of the level, which become output_period resampled pixels.
        input_period, output_period = (self.scale / 2**level).as_integer_ratio()
        if input_period == output_period:
            return pyramid.read_region(level, x, y, width, height, background_color)
        # Whole periods are read, and one more on each side where upsampling interpolates from the neighbors.
        padding = 1 if input_period < output_period else 0
        first_column = x // output_period - padding
        first_row = y // output_period - padding
        column_count = math.ceil((x + width) / output_period) + padding - first_column
        row_count = math.ceil((y + height) / output_period) + padding - first_row
        level_pixels = pyramid.read_region(
            level,
            first_column * input_period,
            first_row * input_period,
            column_count * input_period,
            row_count * input_period,
            background_color,
        )
        rgb, unreadable = resize_pixels(level_pixels, column_count * output_period, row_count * output_period)
        left = x - first_column * output_period
        top = y - first_row * output_period
        crop = slice(top, top + height), slice(left, left + width)
        if unreadable is None or not unreadable[crop].any():
            return Pixels(rgb[crop])
        return Pixels(rgb[crop], unreadable[crop])

    def read_centered(self, x: float, y: float, size_px: int) -> Pixels:
        """Return a square of ``size_px`` resampled pixels centered on the level-0 point (``x``, ``y``)."""
        left = round(x / self.scale - size_px / 2)
        top = round(y / self.scale - size_px / 2)
        return self.read_region(left, top, size_px, size_px)
