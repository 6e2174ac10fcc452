"""Synthetic slides composed of images of real cells, for the ink tests and benchmarks."""

import cv2
import numpy as np

from napari_cervix.datasets.readers.cric import CRIC_MPP
from napari_cervix.geometry.transforms import (
    convert_to_opencv,
    create_similarity,
    create_translation,
    get_scale,
    transform_points,
)
from tests.support.slide_factories import write_slide

FIELD_SIZE_UM = (290, 230)
BACKGROUND_COLOR = (243, 244, 246)


class CricSpecimen:
    """A disc of randomly positioned and rotated CRIC fields with faded edges, centered in a square of ``size_um``."""

    def __init__(self, image_paths, size_um, disc_diameter_um, coverage, seed):
        rng = np.random.default_rng(seed)
        self.size_um = size_um
        self._image_paths = image_paths
        self._field_cache = {}
        field_count = round(coverage * np.pi * disc_diameter_um**2 / 4 / np.prod(FIELD_SIZE_UM))
        radii_um = disc_diameter_um / 2 * np.sqrt(rng.random(field_count))
        positions = radii_um * np.exp(2j * np.pi * rng.random(field_count))
        self._centers_um = np.column_stack([positions.real, positions.imag]) + size_um / 2
        self._rotations = rng.uniform(0, 360, field_count)
        self._image_indices = rng.integers(len(image_paths), size=field_count)

    def __call__(self, pixels_to_um, width, height):
        """Render the (``height``, ``width``) RGB image whose coordinates ``pixels_to_um`` maps to the specimen."""
        mpp = get_scale(pixels_to_um)
        um_to_pixels = np.linalg.inv(pixels_to_um)
        rgb = np.tile(np.full((1, width, 3), BACKGROUND_COLOR, np.uint8), (height, 1, 1))
        centers_px = transform_points(um_to_pixels, self._centers_um)
        radius_px = np.hypot(*FIELD_SIZE_UM) / 2 / mpp
        top_lefts = (centers_px - radius_px).clip(0).astype(int)
        bottom_rights = np.minimum(centers_px + radius_px, (width, height)).astype(int)
        downsample = max(1, int(mpp / CRIC_MPP + 0.4))
        for index in np.flatnonzero((top_lefts < bottom_rights).all(1)):
            field = self._load_field(self._image_indices[index], downsample)
            field_height, field_width, _ = field.shape
            x0, y0 = top_lefts[index]
            x1, y1 = bottom_rights[index]
            rotation = create_similarity(CRIC_MPP * downsample, self._rotations[index])
            field_to_um = create_translation(*self._centers_um[index]) @ rotation
            centering = create_translation(-field_width / 2, -field_height / 2)
            matrix = create_translation(-x0, -y0) @ um_to_pixels @ field_to_um @ centering
            warped = cv2.warpAffine(field, convert_to_opencv(matrix)[:2], (x1 - x0, y1 - y0), borderValue=(255,) * 3)
            rgb[y0:y1, x0:x1] = cv2.multiply(rgb[y0:y1, x0:x1], warped, scale=1 / 255)
        return rgb

    def _load_field(self, image_index, downsample):
        """Return the transmittance of a field as uint8 RGB, faded to white at its edges."""
        key = image_index, downsample
        if key not in self._field_cache:
            width, height = (round(size_um / CRIC_MPP) for size_um in FIELD_SIZE_UM)
            rgb = cv2.imread(str(self._image_paths[image_index]), cv2.IMREAD_COLOR_RGB)[:height, :width]
            rgb = cv2.resize(rgb, (width // downsample, height // downsample), interpolation=cv2.INTER_AREA)
            row_weights, column_weights = (
                np.clip(5 * (1 - np.abs(np.linspace(-1, 1, size))), 0, 1) for size in rgb.shape[:2]
            )
            weights = np.outer(row_weights, column_weights)[..., None]
            absorption = (1 - rgb / np.percentile(rgb[::4, ::4], 95, axis=(0, 1))).clip(0)
            self._field_cache[key] = (255.5 - 255 * absorption * weights).astype(np.uint8)
        return self._field_cache[key]


def write_field_mosaic(path, image_paths, field_width_um, layer_count, size_px, mpp=1.9):
    """Tile a square slide with the 4:3 ``image_paths`` in order. Further layers are shuffled, and form dense clumps."""
    width = round(field_width_um / mpp)
    height = round(0.75 * field_width_um / mpp)
    images = (cv2.imread(str(image_path), cv2.IMREAD_COLOR_RGB) for image_path in image_paths)
    fields = np.array([cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA) for image in images])
    row_count = size_px // height + 2
    column_count = size_px // width + 2
    transmittance = np.ones((size_px, size_px, 3), np.float32)
    for layer in range(layer_count):
        order = np.arange(row_count * column_count)
        if layer:
            order = np.random.default_rng(layer).permutation(order)
        tiles = fields[order % len(fields)].reshape(row_count, column_count, height, width, 3)
        mosaic = tiles.swapaxes(1, 2).reshape(row_count * height, -1, 3)
        transmittance *= mosaic[31 * layer :, 47 * layer :][:size_px, :size_px] / np.float32(255)
    return write_slide(path, (255 * transmittance).astype(np.uint8), mpp)
