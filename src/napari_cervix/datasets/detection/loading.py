"""Loading a screener's samples from CRIC and from annotated slides, and splitting them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.other_locations import describe_other_work
from napari_cervix.datasets.detection.from_slides import extract_detection_samples
from napari_cervix.datasets.detection.sample import DetectionSample
from napari_cervix.datasets.readers.cric import CRIC_CREDIT, find_cric_splits, read_cric
from napari_cervix.datasets.splits.assignment import TEST_FRACTION, VAL_FRACTION, select_held_out_units
from napari_cervix.datasets.splits.groups import SlideOrigin, compute_group_keys, find_rescans, has_patient_id
from napari_cervix.datasets.warnings import PARTLY_ANNOTATED_WARNING, RESCANS_DROPPED_WARNING, SPLIT_WARNINGS
from napari_cervix.errors import CervixError
from napari_cervix.inference.nucleus_detector import get_cached_detector
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.directory import Model
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.scale_arguments import resolve_scale_arguments
from napari_cervix.slide.slide import Slide

MAX_SLIDE_SAMPLE_COUNT = 4000
"""About 9 GB."""


@dataclass(frozen=True)
class DetectionSplits:
    train: list[DetectionSample]
    val: list[DetectionSample]
    test: list[DetectionSample]
    split_by: str
    """The unit that separates the test split: "group", or "block" for other tiles of the same slides."""
    warnings: list[str]
    credits: list[str]
    is_synthetic: bool


class _Partition(NamedTuple):
    remaining: list[DetectionSample]
    held_out: list[DetectionSample]
    split_by: str


def load_detection_splits(
    paths: Sequence[Path], base_model: Model | None, seed: int, mpp: float | None
) -> Job[DetectionSplits]:
    """Read the CRIC directories and annotated slides at ``paths``, and split them with ``seed``.

    CRIC's own ``train`` and ``test`` are retained. ``base_model``, or else the bundled screener, locates the normal
    nuclei of slides. ``mpp`` overrides the scale of a single slide or of CRIC alone, and else supplies missing ones.
    """
    cric_samples, test = yield from _load_cric(paths, mpp)
    slide_samples, is_synthetic = yield from _load_slides(paths, base_model, seed, mpp)
    pool = cric_samples + slide_samples
    if {sample.group for sample in pool} & {sample.group for sample in test}:
        raise CervixError(f"{paths[0]} has one group of images in both train and test.")

    loaded_count = len(pool) + len(test)
    rng = np.random.default_rng(seed)
    split_by = "group"
    if not test:
        pool, test, split_by = _partition_samples(pool, TEST_FRACTION, rng, paths[0])
    train, val, _ = _partition_samples(pool, VAL_FRACTION, rng, paths[0])

    warnings = []
    if split_by == "block":
        warnings.append(SPLIT_WARNINGS["block"])
    if not all(map(find_cric_splits, paths)):
        warnings.append(PARTLY_ANNOTATED_WARNING)
    if split_by != "block" and not all(has_patient_id(sample.group) for sample in slide_samples):
        warnings.append(SPLIT_WARNINGS["slide"])
    if len(train) + len(val) + len(test) < loaded_count:
        warnings.append(RESCANS_DROPPED_WARNING)
    if is_synthetic:
        warnings.append(SPLIT_WARNINGS["synthetic"])
    return DetectionSplits(train, val, test, split_by, warnings, [CRIC_CREDIT] if cric_samples else [], is_synthetic)


def load_evaluation_samples(
    paths: Sequence[Path], model: Model, mpp: float | None
) -> Job[tuple[list[DetectionSample], list[str]]]:
    """Return all samples at ``paths``, but only CRIC's test split if it has one, and the warnings about them.

    ``model`` locates the normal nuclei of slides. ``mpp`` is as in `load_detection_splits`.
    """
    cric_samples, cric_test = yield from _load_cric([find_cric_splits(path).get("test", path) for path in paths], mpp)
    slide_samples, is_synthetic = yield from _load_slides(paths, model, 0, mpp)
    samples = cric_samples + cric_test + slide_samples
    if not any(map(_count_abnormal_cells, samples)):
        raise CervixError(f"{paths[0]} has no marked abnormal cells: a screener is scored on CRIC or annotated slides.")
    warnings = []
    if slide_samples:
        warnings.append(PARTLY_ANNOTATED_WARNING)
    if is_synthetic:
        warnings.append(SPLIT_WARNINGS["synthetic"])
    return samples, warnings


def _load_cric(paths: Sequence[Path], mpp: float | None) -> Job[tuple[list[DetectionSample], list[DetectionSample]]]:
    """Return the samples of those ``paths`` that are CRIC: the ones still to split, and its own test split."""
    pool: list[DetectionSample] = []
    test: list[DetectionSample] = []
    # If there are slides too, ``mpp`` is meant for those that state no scale.
    cric_mpp = mpp if all(map(find_cric_splits, paths)) else None
    for path in dict.fromkeys(paths):
        for split, directory in find_cric_splits(path).items():
            destination = test if split == "test" else pool
            images = read_cric(directory)
            for done_count, image in enumerate(images, 1):
                destination.append(image.read_detection_sample(cric_mpp))
                yield Progress("Reading CRIC", done_count, len(images))
    return pool, test


def _load_slides(
    paths: Sequence[Path], model: Model | None, seed: int, mpp: float | None
) -> Job[tuple[list[DetectionSample], bool]]:
    """Return the samples of those ``paths`` that are not CRIC, and whether any annotated slide is synthetic."""
    other_paths = [path for path in paths if not find_cric_splits(path)]
    if not other_paths:
        return [], False
    listing = find_slides(other_paths)
    for excluded_path in listing.excluded:
        yield Progress(str(excluded_path))
    override_mpp, fallback_mpp = resolve_scale_arguments(paths, mpp)
    detector = get_cached_detector(model)
    samples_by_slide: dict[str, list[DetectionSample]] = {}
    origins = []
    is_synthetic = False

    def find_nuclei(sample: DetectionSample) -> np.ndarray:
        return detector.detect_nuclei(sample.get_padded_screener_image()).xy

    for path in listing.slide_paths:
        with Slide(path, override_mpp, fallback_mpp=fallback_mpp) as slide:
            if other_work_message := describe_other_work(slide):
                yield Progress(other_work_message)
            document = Document(slide)
            if not len(document) and not document.is_negative:
                continue
            if slide.id in samples_by_slide:
                raise CervixError(f"{path} is a copy of another of the slides, and both are annotated: give one.")
            samples_by_slide[slide.id] = yield from extract_detection_samples(document, find_nuclei, seed)
            origins.append(SlideOrigin.from_document(document))
            is_synthetic |= slide.is_synthetic
        if sum(map(len, samples_by_slide.values())) > MAX_SLIDE_SAMPLE_COUNT:
            raise CervixError(
                f"{path} takes the annotated fields past {MAX_SLIDE_SAMPLE_COUNT}, the limit: train on fewer slides."
            )
    return _assign_groups(list(samples_by_slide.values()), origins), is_synthetic


def _assign_groups(samples_by_slide: list[list[DetectionSample]], origins: list[SlideOrigin]) -> list[DetectionSample]:
    abnormal_counts = [sum(len(sample.abnormal_points) for sample in samples) for samples in samples_by_slide]
    rescan_flags = find_rescans(origins, abnormal_counts).tolist()
    return [
        replace(sample, group=group, is_rescan=is_rescan)
        for samples, group, is_rescan in zip(samples_by_slide, compute_group_keys(origins), rescan_flags, strict=True)
        for sample in samples
    ]


def _count_abnormal_cells(sample: DetectionSample) -> int:
    return int(sample.is_valid_at(sample.abnormal_points).sum())


def _partition_samples(
    samples: list[DetectionSample], fraction: float, rng: np.random.Generator, data_path: Path
) -> _Partition:
    """Hold out about ``fraction`` of ``samples``: whole groups if possible, and otherwise single samples."""
    # One entry for each sample and one for each abnormal cell, so that the fraction holds for both.
    sample_indices = np.arange(len(samples))
    entries = np.append(sample_indices, sample_indices.repeat([_count_abnormal_cells(sample) for sample in samples]))
    is_cell = np.arange(len(entries)) >= len(samples)
    _, group_indices = np.unique([sample.group for sample in samples], return_inverse=True)
    for units, split_by in ((group_indices[entries], "group"), (entries, "block")):
        if split_by == "block" and any(sample.is_rescan for sample in samples):
            return _partition_samples([sample for sample in samples if not sample.is_rescan], fraction, rng, data_path)
        held_out_mask = select_held_out_units(units[:, None], is_cell, fraction, rng)
        if held_out_mask is not None:
            is_held_out = held_out_mask.ravel()[: len(samples)]
            return _Partition(list(compress(samples, ~is_held_out)), list(compress(samples, is_held_out)), split_by)
    raise CervixError(
        f"{data_path} has too few abnormal cells to train and test on: mark some in at least three places."
    )
