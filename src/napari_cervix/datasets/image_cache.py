"""Decoding and preprocessing every sample once, into a memory-mapped file for training and evaluation."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.datasets.samples import ImageFile, Sample, hash_content
from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.preprocessing import Preprocessing, crop_around
from napari_cervix.slide.readers.image import ImageReader

MIN_INTENSITY_RANGE = 16
"""An image whose intensities span less than this is blank, and may equal another without being a copy of it."""
DIGEST_CROP_SIZE_PX = 128
"""A sample in a field of view is identified by a crop of this size, whatever the model's input size."""
IMAGES_PER_PROGRESS_STEP = 64


class CachedImages(NamedTuple):
    rgb: np.ndarray
    """(n, size, size, 3) uint8, on disk, so that memory does not grow with the dataset."""
    digests: np.ndarray
    """(n,) hashes of the samples' original pixels. That of a blank sample is empty."""


def cache_sample_images(
    samples: Sequence[Sample], preprocessing: Preprocessing, size_px: int, mpp: float
) -> Job[CachedImages]:
    """Apply ``preprocessing`` to ``samples``, for a model whose input has ``size_px`` pixels a side at ``mpp``."""
    digests: list[str] = []

    def prepare_file(file_samples: list[Sample]) -> list[tuple[np.ndarray, str]]:
        image = read_image(file_samples[0].file)
        return [
            (_prepare_sample(image, sample, preprocessing, size_px, mpp), _compute_digest(image, sample))
            for sample in file_samples
        ]

    def iter_images() -> Iterator[np.ndarray]:
        samples_by_file = (list(file_samples) for _, file_samples in groupby(samples, lambda sample: sample.file))
        with closing(map_in_threads(prepare_file, samples_by_file)) as results:
            for rgb, digest in chain.from_iterable(results):
                digests.append(digest)
                yield rgb

    rgb = yield from write_to_memmap(iter_images(), len(samples), size_px, "Checking the images")
    return CachedImages(rgb, np.array(digests))


def write_to_memmap(images: Iterator[np.ndarray], image_count: int, size_px: int, message: str) -> Job[np.ndarray]:
    """Return ``images`` as a read-only (image_count, size_px, size_px, 3) array, reporting progress as ``message``.

    It maps an unnamed temporary file, which is deleted with the array.
    """
    with translate_os_errors(Path(tempfile.gettempdir()), "written"), tempfile.TemporaryFile() as file:
        for index, rgb in enumerate(images):
            file.write(rgb.tobytes())
            if index % IMAGES_PER_PROGRESS_STEP == 0:
                yield Progress(message, index, image_count)
        file.flush()
        return np.memmap(file, np.uint8, "r", shape=(image_count, size_px, size_px, 3))


def read_image(file: ImageFile) -> np.ndarray:
    """Decode ``file``, which may be in a zip archive, to (height, width, 3) RGB uint8."""
    path = Path(str(file))
    try:
        with translate_os_errors(path, "read"):
            content = file.read_bytes()
    except (zipfile.BadZipFile, zlib.error) as error:
        raise CervixError(f"{file} is damaged in its zip file.") from error
    reader = ImageReader(path, content)
    level = reader.levels[0]
    return np.ascontiguousarray(reader.read_block(0, 0, 0, level.width, level.height))


def _prepare_sample(
    image: np.ndarray, sample: Sample, preprocessing: Preprocessing, size_px: int, mpp: float
) -> np.ndarray:
    sample_mpp = sample.mpp if preprocessing.has_scale and sample.mpp else 1
    zoom = sample_mpp / mpp
    if sample.is_in_field:
        image = crop_around(image, np.array(sample.center), round(size_px / zoom))
    return preprocessing.prepare_image(image, zoom, size_px, is_crop=sample.shape == "crop")


def _compute_digest(image: np.ndarray, sample: Sample) -> str:
    if sample.is_in_field:
        image = crop_around(image, np.array(sample.center), DIGEST_CROP_SIZE_PX)
    if np.ptp(image[::2, ::2]) < MIN_INTENSITY_RANGE:
        return ""
    return hash_content(image.tobytes())
