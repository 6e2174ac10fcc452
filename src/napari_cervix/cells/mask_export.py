"""Exporting annotated outlines as a label mask: a PNG of a region, or a pyramidal OME-TIFF of the slide."""

import json
import math
import uuid
import zlib
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import tifffile
from PIL import Image, ImageColor, PngImagePlugin

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.geometry.rasterization import rasterize_geometry
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.labels import LABELS, REVIEWED, get_label
from napari_cervix.slide.exports import Export, write_export
from napari_cervix.slide.slide import Slide

MASK_LABELS = ("Other", *(label.name for label in LABELS if label.name != REVIEWED))
CYTOPLASM_VALUES = {label: 2 * index + 1 for index, label in enumerate(MASK_LABELS)}
"""By label. Its nucleus has the next value, and 0 is unannotated. Stored masks depend on this order."""
LEGEND_JSON = json.dumps(
    {
        value + offset: f"{label} {compartment}"
        for label, value in CYTOPLASM_VALUES.items()
        for offset, compartment in enumerate(("cell", "nucleus"))
    }
)
DRAWING_ORDER = ("normal", "excluded", "abnormal")
TILE_SIZE_PX = 512
TILES_PER_PROGRESS_STEP = 16
MAX_PNG_PIXELS = 2**28
_EMPTY_TILE = zlib.compress(bytes(TILE_SIZE_PX**2))


class MaskRasterizer:
    """Draws the outlined cells of ``annotations``. A nucleus covers any cytoplasm, and an abnormal cell any other."""

    def __init__(self, annotations: Iterable[Annotation]) -> None:
        cells = [annotation for annotation in annotations if annotation.kind == "cell" and annotation.geometry.area]
        cells.sort(key=lambda cell: DRAWING_ORDER.index(cell.category))
        cytoplasm_values = [CYTOPLASM_VALUES.get(cell.label, CYTOPLASM_VALUES["Other"]) for cell in cells]
        self._values = cytoplasm_values + [value + 1 for value in cytoplasm_values]
        self._tree = shapely.STRtree([cell.geometry for cell in cells] + [cell.nucleus for cell in cells])
        self.cell_count = len(cells)

    def draw(self, x: int, y: int, shape: tuple[int, int], downsample: int = 1) -> np.ndarray | None:
        """Return the mask of ``shape`` from ``x``, ``y``, or None if no outline is near it.

        Each of its pixels, like those of ``x`` and ``y``, spans ``downsample`` level-0 pixels.
        """
        height, width = shape
        indices = self._tree.query(shapely.box(*np.multiply((x, y, x + width, y + height), downsample)))
        if not len(indices):
            return None
        mask = np.zeros(shape, np.uint8)
        for index in np.sort(indices):
            geometry = shapely.transform(self._tree.geometries[index], lambda xy: xy / downsample - (x, y))
            left, top, right, bottom = (max(0, int(bound)) for bound in geometry.bounds)
            crop = mask[top : bottom + 1, left : right + 1]
            crop[rasterize_geometry(geometry, (left, top), crop.shape)] = self._values[index]
        return mask


def export_masks(
    slide: Slide, annotations: Iterable[Annotation], output_path: Path, region: Box | None = None
) -> Job[Export]:
    """Write the mask of ``annotations`` at the full resolution of ``slide``, in the format of ``output_path``.

    A PNG may be limited to the level-0 ``region``. The result's ``item_count`` is that of the slide's outlines.
    """
    rasterizer = MaskRasterizer(annotations)
    suffix = output_path.suffix.lower()
    if not rasterizer.cell_count:
        raise CervixError(f"{slide.path} has no outlined cells to make a mask of: points have no area.")
    if suffix not in (".png", ".tif", ".tiff"):
        raise CervixError(f"{output_path} cannot hold a mask: its name must end in .png or .ome.tif.")
    if region and suffix != ".png":
        raise CervixError(f"{output_path} would hold the whole slide: the mask of a region is a .png.")
    with write_export(output_path, slide) as export:
        yield Progress("Drawing the mask")
        if suffix == ".png":
            _write_png(export.temporary_path, rasterizer, (region or slide.box).clip_to(slide.box), output_path)
        else:
            yield from _write_pyramid(export.temporary_path, rasterizer, slide)
    export.item_count = rasterizer.cell_count
    return export


def _write_png(temporary_path: Path, rasterizer: MaskRasterizer, box: Box, output_path: Path) -> None:
    left, top, right, bottom = map(round, box.bounds)
    width = right - left
    height = bottom - top
    if width <= 0 or height <= 0:
        raise CervixError(f"{output_path} would be empty: the region has no pixels on the slide.")
    if width * height > MAX_PNG_PIXELS:
        raise CervixError(
            f"{output_path} would exceed the limit of 268 million pixels: give a smaller region, or an .ome.tif."
        )
    mask = rasterizer.draw(left, top, (height, width))
    image = Image.new("L", (width, height)) if mask is None else Image.fromarray(mask)
    image.putpalette(_create_palette())
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("values", LEGEND_JSON)
    metadata.add_text("corner", f"{left},{top}")
    image.save(temporary_path, "PNG", pnginfo=metadata)


def _create_palette() -> bytes:
    """Black for 0, then a darker and a lighter shade of each label's color, for its cytoplasm and its nucleus."""
    colors = np.array([ImageColor.getrgb(get_label(label).color) for label in MASK_LABELS])
    return bytes(3) + np.hstack([colors // 2 + 64, colors // 2 + 127]).astype(np.uint8).tobytes()


def _write_pyramid(path: Path, rasterizer: MaskRasterizer, slide: Slide) -> Job[None]:
    level_count = 1 + max(0, math.ceil(math.log2(max(slide.width, slide.height) / TILE_SIZE_PX)))
    # Without a given UUID, tifffile derives one from the machine's network address.
    metadata: dict[str, Any] = {"axes": "YX", "Description": LEGEND_JSON, "UUID": f"urn:uuid:{uuid.uuid4()}"}
    if slide.mpp:
        metadata |= {"PhysicalSizeX": slide.mpp, "PhysicalSizeY": slide.mpp}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as tiff:
        for level in range(level_count):
            downsample = 2**level
            shape = math.ceil(slide.height / downsample), math.ceil(slide.width / downsample)
            tiles = []
            for tile in _iter_compressed_tiles(rasterizer, shape, downsample):
                tiles.append(tile)
                if len(tiles) % TILES_PER_PROGRESS_STEP == 0:
                    message = f"Drawing level {level + 1} of {level_count}"
                    yield Progress(message, len(tiles), math.prod(shape) // TILE_SIZE_PX**2)
            level_arguments: dict[str, Any] = {"subfiletype": 1}
            if level == 0:
                level_arguments = {"subifds": level_count - 1, "metadata": metadata}
            tile_shape = TILE_SIZE_PX, TILE_SIZE_PX
            tiff.write(iter(tiles), shape=shape, dtype=np.uint8, tile=tile_shape, compression="zlib", **level_arguments)


def _iter_compressed_tiles(rasterizer: MaskRasterizer, shape: tuple[int, int], downsample: int) -> Iterator[bytes]:
    def compress_tile(origin: tuple[int, int]) -> bytes:
        top, left = origin
        mask = rasterizer.draw(left, top, (TILE_SIZE_PX, TILE_SIZE_PX), downsample)
        return _EMPTY_TILE if mask is None else zlib.compress(mask.data, 1)

    height, width = shape
    return map_in_threads(compress_tile, product(range(0, height, TILE_SIZE_PX), range(0, width, TILE_SIZE_PX)))
