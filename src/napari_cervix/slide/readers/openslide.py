"""The reader of any format that OpenSlide supports."""

from pathlib import Path

import numpy as np
import openslide
from PIL import ImageColor

from napari_cervix.slide.errors import UnreadableBlockError
from napari_cervix.slide.readers.base import NativeLevel, SlideReader


class OpenSlideReader(SlideReader):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._handle: openslide.OpenSlide | None = None
        handle = self._get_shared_handle()
        properties = handle.properties
        # QuPath shows only the scanned bounds of formats that have them, and our coordinates equal QuPath's.
        self._origin_x = int(properties.get("openslide.bounds-x", 0))
        self._origin_y = int(properties.get("openslide.bounds-y", 0))
        full_width, full_height = handle.dimensions
        scanned_width = int(properties.get("openslide.bounds-width", full_width))
        scanned_height = int(properties.get("openslide.bounds-height", full_height))
        self.levels = [
            NativeLevel(
                max(1, width * scanned_width // full_width), max(1, height * scanned_height // full_height), downsample
            )
            for (width, height), downsample in zip(handle.level_dimensions, handle.level_downsamples, strict=True)
        ]
        if "openslide.mpp-x" in properties and "openslide.mpp-y" in properties:
            self.stated_mpp_xy = float(properties["openslide.mpp-x"]), float(properties["openslide.mpp-y"])
        self.scanner = f"{properties['openslide.vendor']} {properties.get('tiff.Model', '')}".strip()
        red, green, blue, *_ = ImageColor.getrgb("#" + properties.get("openslide.background-color", "ffffff"))
        self.fill_color = red, green, blue
        if handle.color_profile:
            self.set_icc_profile(handle.color_profile)

    def _get_shared_handle(self) -> openslide.OpenSlide:
        # Another thread may reset the attribute at any time.
        handle = self._handle or openslide.OpenSlide(self._path)
        self._handle = handle
        return handle

    def read_block(self, level: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        downsample = self.levels[level].downsample
        location = self._origin_x + round(x * downsample), self._origin_y + round(y * downsample)
        try:
            image = self._get_shared_handle().read_region(location, level, (width, height))
        except openslide.OpenSlideError:
            # One corrupt tile invalidates a handle permanently, for every thread. A private handle shows whether the
            # tile is in this block.
            self._handle = None
            try:
                with openslide.OpenSlide(self._path) as private_handle:
                    image = private_handle.read_region(location, level, (width, height))
            except openslide.OpenSlideError as error:
                raise UnreadableBlockError(str(error)) from error
        return self.convert_to_srgb(image)

    def read_label_image(self) -> np.ndarray | None:
        try:
            with openslide.OpenSlide(self._path) as private_handle:
                images = private_handle.associated_images
                name = next((name for name in ("label", "macro") if name in images), None)
                return np.asarray(images[name].convert("RGB")) if name else None
        except openslide.OpenSlideError:
            return None

    def close(self) -> None:
        # A thread may still be reading: OpenSlide closes the handle when its last reference is dropped.
        self._handle = None
