"""Paper B's ranking of contrast enhancements, by how well a threshold segments the nucleus after each."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from napari_cervix.datasets.image_cache import read_image
from napari_cervix.datasets.patches.cell_masks import NUCLEUS_COLOR
from napari_cervix.datasets.samples import Sample
from napari_cervix.imaging.contrast_enhancement import ENHANCEMENT_METHODS, enhance_contrast
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.preprocessing import segment_nucleus


def rank_enhancements(samples: Sequence[Sample]) -> Job[dict[str, float]]:
    """Return the mean Dice coefficient of each method and of "none", best first, on the ``samples`` with a mask."""
    masked_samples = [sample for sample in samples if sample.mask_file]
    if not masked_samples:
        return {}
    sample_scores = []
    with closing(map_in_threads(_score_enhancements, masked_samples)) as results:
        for scores in results:
            sample_scores.append(scores)
            yield Progress("Ranking the enhancements", len(sample_scores), len(masked_samples))
    mean_scores = dict(zip(("none", *ENHANCEMENT_METHODS), np.mean(sample_scores, axis=0).tolist(), strict=True))
    return {method: mean_scores[method] for method in sorted(mean_scores, key=lambda method: -mean_scores[method])}


def _score_enhancements(sample: Sample) -> list[float]:
    assert sample.mask_file is not None
    rgb = read_image(sample.file)
    true_mask = (read_image(sample.mask_file) == NUCLEUS_COLOR).all(2)
    images = [rgb, *(enhance_contrast(rgb, method) for method in ENHANCEMENT_METHODS)]
    masks = [segment_nucleus(image) for image in images]
    return [2 * (mask & true_mask).sum() / max(1, mask.sum() + true_mask.sum()) for mask in masks]
