"""Slides for the tests and the benchmarks."""

import math
import shutil
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import shapely
import tifffile

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.demo.synthetic.ndpi_writer import write_ndpi
from napari_cervix.demo.synthetic.tiff_tags import LONG, SHORT, append_ifd, create_scanner_tags
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.slide.readers.ndpi import JPEG_XR_COMPRESSION

MPP = 0.228
SENTINEL_NAME = "Zq7PlantedName"
"""Stands for a patient's name, so that tests can search outputs for it."""
FIELD_WIDTH_PX = 1280
FIELD_HEIGHT_PX = 1024
"""Of one CRIC image in a mosaic."""


def create_texture(width, height, seed=0):
    """Return a smooth random RGB image with detail everywhere."""
    grains = np.random.default_rng(seed).integers(90, 250, (height // 8 + 1, width // 8 + 1, 3), np.uint8)
    return cv2.resize(grains, (width, height), interpolation=cv2.INTER_CUBIC)


def create_background(width, height):
    return np.full((height, width, 3), 240, np.uint8)


def create_focal_planes(rgb):
    """Return three images by focal offset in nm, which are sharp in the left, middle and right third of ``rgb``."""
    blurred = cv2.GaussianBlur(rgb, (0, 0), 8)
    planes = {}
    for offset_nm, columns in zip((-1000, 0, 1000), np.array_split(np.arange(rgb.shape[1]), 3), strict=True):
        planes[offset_nm] = blurred.copy()
        planes[offset_nm][:, columns] = rgb[:, columns]
    return planes


def write_slide(path, rgb, mpp=MPP, **ndpi_options):
    """Write ``rgb`` as an NDPI with one focal plane, and return ``path``."""
    return write_focal_stack(path, {0: rgb}, mpp, **ndpi_options)


def write_focal_stack(path, planes, mpp=MPP, **ndpi_options):
    """Write ``planes``, which has an image for each focal offset in nm, as an NDPI, and return ``path``."""
    ndpi_options = {"segment_width": 512, "scanner": "Test scanner"} | ndpi_options
    height, width, _ = next(iter(planes.values())).shape
    renderers = {
        offset_nm: lambda top, row_count, rgb=rgb: rgb[top : top + row_count] for offset_nm, rgb in planes.items()
    }
    run_to_completion(write_ndpi(path, width, height, mpp, renderers, **ndpi_options))
    return path


def write_jpeg_xr(path, pixels, tile_size=256):
    """Write ``pixels`` as an NDPI of lossless JPEG XR tiles, and return ``path``."""
    height, width = pixels.shape[:2]
    offsets = []
    byte_counts = []
    with path.open("wb") as file:
        file.write(b"II*\0" + bytes(8))
        for row, column in np.ndindex(height // tile_size, width // tile_size):
            tile = pixels[row * tile_size : (row + 1) * tile_size, column * tile_size : (column + 1) * tile_size]
            offsets.append(file.tell())
            byte_counts.append(file.write(imagecodecs.jpegxr_encode(np.ascontiguousarray(tile))))
        tags_by_name = {
            "ImageWidth": (LONG, width),
            "ImageLength": (LONG, height),
            "BitsPerSample": (SHORT, (8, 8, 8)),
            "Compression": (SHORT, JPEG_XR_COMPRESSION),
            "PhotometricInterpretation": (SHORT, tifffile.PHOTOMETRIC.RGB),
            "SamplesPerPixel": (SHORT, 3),
            "TileWidth": (LONG, tile_size),
            "TileLength": (LONG, tile_size),
            "TileOffsets": (LONG, offsets),
            "TileByteCounts": (LONG, byte_counts),
        }
        tags = {tifffile.TIFF.TAGS[name]: tag for name, tag in tags_by_name.items()}
        append_ifd(file, 4, tags | create_scanner_tags(MPP, "Test scanner", 40))
    return path


def write_tiled_tiff(path, rgb, downsamples=(1,), **tiff_options):
    """Write ``rgb`` as a generic tiled TIFF with a level for each of ``downsamples``, and return ``path``."""
    tiff_options = {"tile": (256, 256), "compression": "zlib", "photometric": "rgb"} | tiff_options
    height, width = rgb.shape[:2]
    with tifffile.TiffWriter(path) as tiff:
        for downsample in downsamples:
            pixels_per_cm = 1e4 / MPP / downsample
            tiff.write(
                cv2.resize(rgb, (width // downsample, height // downsample), interpolation=cv2.INTER_AREA),
                subfiletype=int(downsample > 1),
                resolution=(pixels_per_cm, pixels_per_cm),
                resolutionunit="CENTIMETER",
                **tiff_options,
            )
    return path


def copy_file(path, directory, name=None):
    """Copy ``path`` into ``directory``, under ``name`` if given, and return the copy's path."""
    directory.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(path, directory / (name or path.name)))


def read_balanced_level(slide, level):
    """Return the whole pyramid ``level`` of ``slide``, white-balanced."""
    layout = slide.pyramid.levels[level]
    rgb = slide.pyramid.read_region(level, 0, 0, layout.width, layout.height).rgb
    return apply_white_balance(rgb, slide.background_color)


def corrupt_level(path, level=0, fraction=0.5):
    """Overwrite 4 KiB with zeros at ``fraction`` of the data of the stored ``level``, and return ``path``."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[level]
        start = page.dataoffsets[0]
        end = page.dataoffsets[-1] + page.databytecounts[-1]
    with path.open("rb+") as file:
        file.seek(int(start + fraction * (end - start)))
        file.write(bytes(4096))
    return path


def write_mosaic(path, images, column_count, row_count=None):
    """Tile CRIC ``images`` into an NDPI, repeating them to fill ``row_count`` rows. Return their annotated nuclei.

    Each image is cropped to `FIELD_WIDTH_PX` and mirrored to `FIELD_HEIGHT_PX`. ``column_count`` must be even.
    """
    fields = []
    for image in images:
        rgb = cv2.imread(str(image.path), cv2.IMREAD_COLOR_RGB)[:, :FIELD_WIDTH_PX]
        fields.append(cv2.copyMakeBorder(rgb, 0, FIELD_HEIGHT_PX - len(rgb), 0, 0, cv2.BORDER_REFLECT))
    row_count = row_count or math.ceil(len(images) / column_count)
    field_count = len(images)
    if row_count * column_count > len(images) + column_count:
        field_count = row_count * column_count

    def get_field(index):
        if index >= field_count:
            return create_background(FIELD_WIDTH_PX, FIELD_HEIGHT_PX)
        return fields[index % len(fields)]

    def render_strip(top, strip_height):
        row, field_top = divmod(top, FIELD_HEIGHT_PX)
        row_fields = [get_field(row * column_count + column) for column in range(column_count)]
        return np.hstack([field[field_top : field_top + strip_height] for field in row_fields])

    width = column_count * FIELD_WIDTH_PX
    height = row_count * FIELD_HEIGHT_PX
    run_to_completion(
        write_ndpi(path, width, height, MPP, render_strip, segment_width=math.gcd(width, 2048), scanner="Mosaic")
    )
    annotations = []
    for index in range(field_count):
        row, column = divmod(index, column_count)
        origin = np.array([column * FIELD_WIDTH_PX, row * FIELD_HEIGHT_PX])
        image = images[index % len(images)]
        for point, label in zip(image.points, image.labels, strict=True):
            annotations.append(Annotation(shapely.Point(point + origin), label))
    return annotations
