"""The cell classifier: the only code that runs a patch classifier for inference, always in batches."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np

from napari_cervix.inference.backends.base import Backend, open_backend
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import Model
from napari_cervix.models.kinds import PATCH_CLASSIFIER
from napari_cervix.options import Device
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide


class PointPredictions(NamedTuple):
    probabilities: np.ndarray
    """(n, class_count), with NaN in the rows of unreadable points."""
    is_readable: np.ndarray


@dataclass(frozen=True)
class CellClassifier:
    """Gives the probabilities of the classes of ``card``, using ``backend``. It is thread-safe."""

    card: ModelCard
    backend: Backend

    @classmethod
    def from_model(cls, model: Model, device: Device = "cpu") -> CellClassifier:
        """Load the patch classifier ``model`` on ``device``."""
        model.require_kind(PATCH_CLASSIFIER, "cell classification")
        return cls(model.card, open_backend(model, device))

    def classify_images(self, images: Iterable[np.ndarray]) -> np.ndarray:
        """Return the (n, class_count) probabilities of ``images``, each preprocessed to (size, size, 3) uint8.

        ``images`` is consumed one batch at a time, on the calling thread.
        """
        return self._concatenate_batches(map(self.backend, self._generate_batches(images)))

    def run_classification(self, images: np.ndarray, message: str = "Scoring") -> Job[np.ndarray]:
        """Do the work of `classify_images` on worker threads, reporting ``message`` after each batch of ``images``."""
        batch_count = math.ceil(len(images) / self.backend.batch_size)
        results = []
        with closing(map_in_threads(self.backend, self._generate_batches(images))) as batch_results:
            for batch_result in batch_results:
                results.append(batch_result)
                yield Progress(message, len(results), batch_count)
        return self._concatenate_batches(results)

    def classify_points(self, slide: Slide, points_xy: np.ndarray) -> PointPredictions:
        """Classify the windows of ``slide`` that are centered on the (n, 2) level-0 ``points_xy``."""
        size_px = self.card.input_size_px
        assert size_px is not None
        resampled = ResampledSlide.from_mpp(slide, self.card.mpp)
        is_readable = np.zeros(len(points_xy), bool)

        def generate_readable_windows() -> Iterator[np.ndarray]:
            for index, (x, y) in enumerate(points_xy):
                pixels = resampled.read_centered(x, y, size_px)
                if pixels.unreadable is None:
                    is_readable[index] = True
                    yield pixels.rgb

        readable_probabilities = self.classify_images(generate_readable_windows())
        probabilities = np.full((len(points_xy), len(self.card.classes)), np.nan, np.float32)
        probabilities[is_readable] = readable_probabilities
        return PointPredictions(probabilities, is_readable)

    def sum_abnormal_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the total of the abnormal classes in each row of the (n, class_count) ``probabilities``."""
        return probabilities[:, self.card.is_abnormal_class].sum(1)

    def _generate_batches(self, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return (np.array(batch) for batch in batched(images, self.backend.batch_size, strict=False))

    def _concatenate_batches(self, results: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.empty((0, len(self.card.classes)), np.float32), *results])
