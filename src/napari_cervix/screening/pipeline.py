"""The screening job, as a sequence of stages: mask, load, score, collect, assess, save."""

import logging
import operator
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.inference.backends.base import Backend, open_backend
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.io.records import get_package_versions
from napari_cervix.jobs.job import Cancelled, Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import Model, load_model
from napari_cervix.models.kinds import PATCH_CLASSIFIER
from napari_cervix.screening.findings import FindingTable
from napari_cervix.screening.nucleus_scorer import NucleusScorer
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.patch_scorer import PatchScorer
from napari_cervix.screening.run_output import choose_run_directory, save_run
from napari_cervix.screening.run_record import ModelSummary, NucleusPosition, RunRecord
from napari_cervix.screening.run_warnings import list_run_warnings
from napari_cervix.screening.runs import Run
from napari_cervix.screening.screening_mask import ScreeningMask, build_screening_mask
from napari_cervix.screening.slide_score import compute_slide_score
from napari_cervix.screening.tile_scorer import TileScorer, order_tiles_outward
from napari_cervix.screening.two_stage_scorer import TwoStageScorer
from napari_cervix.slide.focus_stacking import FocusStackReader
from napari_cervix.slide.slide import Slide

logger = logging.getLogger(__name__)

MAX_PARTIAL_FINDINGS = 600
MIN_PARTIAL_INTERVAL_S = 0.5
PARTIAL_INTERVAL_FACTOR = 30
"""The interval after a partial result is at least this multiple of its cost, which grows with the slide's size."""


class PartialResult(NamedTuple):
    """The results of a run in progress."""

    heatmap: np.ndarray
    finding_table: FindingTable
    """Until the run ends, only the `MAX_PARTIAL_FINDINGS` highest."""
    limitations: str
    crowded_groups: FindingTable = FindingTable.create_empty()
    normal_nuclei: Sequence[NucleusPosition] = ()


def run_screening(
    slide: Slide,
    model: Model | None = None,
    options: ScreenOptions | None = None,
    *,
    output_directory: Path | None = None,
    region: Box | None = None,
    start_xy: tuple[float, float] | None = None,
    has_stem_collision: bool = False,
) -> Job[Run]:
    """Screen ``slide``, or its level-0 ``region``, with ``model`` (by default the bundled screener) and ``options``.

    Tiles are scored outward from the level-0 point ``start_xy``, and partial results are `PartialResult`. Cancelling
    saves what was done. `choose_run_directory` explains ``output_directory`` and ``has_stem_collision``.
    """
    options = options or ScreenOptions()
    started_at = datetime.now(UTC)
    start_time = time.monotonic()

    # 1. Mask: decide what to screen.
    box = (region or slide.box).clip_to(slide.box)
    if box.is_empty:
        raise CervixError(f"{slide.path} has no pixels in the region to screen.")
    yield Progress("Looking for ink")
    mask = build_screening_mask(slide, box, options)

    # 2. Load the model, and refuse an unusable output directory before the long stage.
    yield Progress("Loading the model")
    model = model or load_model()
    require_screening_model(model)
    backend = open_backend(model, options.device)
    for warning in backend.warnings:
        yield Progress(warning)
    focused_slide = slide.select_plane(None if options.focus == "each-cell" else 0)
    scorer = _create_scorer(focused_slide, model, backend, mask)
    require_empty_directory(choose_run_directory(slide, output_directory, None, has_stem_collision))

    # 3. Score the tiles, then the candidates that had to wait for the whole slide's ranking.
    tiles = order_tiles_outward(scorer, start_xy) if start_xy else scorer.tiles
    logger.info("Screening %d tiles of slide %s with model %s", len(tiles), slide.id, model.id)
    collect_partial_result = partial(_collect_results, scorer, focused_slide, model.card, MAX_PARTIAL_FINDINGS)
    is_cancelled = False
    try:
        yield from _run_tasks("Screening", [partial(scorer.score_tile, tile) for tile in tiles], collect_partial_result)
        if deferred_tasks := scorer.list_deferred_tasks():
            yield from _run_tasks("Classifying the remaining cells", deferred_tasks, collect_partial_result)
    except Cancelled:
        is_cancelled = True

    # 4. Collect the findings and the heatmap.
    results = _collect_results(scorer, focused_slide, model.card)

    # 5. Assess the slide's quality and the run's completeness.
    quality = scorer.measure_quality()
    summary = scorer.summarize_slide()
    slide_score = None
    if (second_stage := model.card.second_stage) and summary.cellular_area_mm2 is not None:
        scores = results.finding_table.score
        slide_score = compute_slide_score(scores, summary.cellular_area_mm2, second_stage.normal_tail_scale)
    unreadable_fraction = scorer.get_unreadable_fraction()
    plane_count = count_screened_planes(slide, options)
    record = RunRecord(
        status="partial" if is_cancelled or unreadable_fraction else "complete",
        is_cancelled=is_cancelled,
        slide_id=slide.id,
        mpp=slide.require_mpp(),
        is_icc_applied=slide.reader.icc_transform is not None,
        plane_count=plane_count,
        region=None if box == slide.box else box,
        screened_fraction=float(np.isfinite(results.heatmap).mean()),
        unreadable_fraction=unreadable_fraction,
        ink_mm2=mask.ink_mm2,
        unreadable_candidate_count=summary.unreadable_candidate_count,
        skipped_candidate_count=summary.skipped_candidate_count,
        screened_area_mm2=summary.screened_area_mm2,
        cellular_area_mm2=summary.cellular_area_mm2,
        slide_score=slide_score,
        normal_nuclei=list(results.normal_nuclei),
        quality=quality,
        warnings=[*list_run_warnings(slide, model.card, quality, plane_count), *backend.warnings],
        model=ModelSummary.from_model(model),
        threshold=model.card.threshold,
        device=backend.name,
        started_at=started_at.isoformat(timespec="seconds"),
        duration_s=round(time.monotonic() - start_time, 2),
        options=options.to_record(),
        versions=get_package_versions("onnxruntime" if backend.name == "cpu" else "torch", "openslide-bin"),
    )

    # 6. Save the run, with its reports of the top-ranked findings.
    directory = choose_run_directory(slide, output_directory, record, has_stem_collision)
    run = Run(directory, record, results.heatmap, results.finding_table, results.crowded_groups)
    return save_run(run, slide, is_replaceable=output_directory is not None)


def require_screening_model(model: Model) -> None:
    """Raise `CervixError` if ``model`` cannot screen a slide."""
    if obstacle := model.kind.find_screening_obstacle(model.card):
        raise CervixError(f"{model.directory} cannot screen a slide: {obstacle}.")


def count_screened_planes(slide: Slide, options: ScreenOptions) -> int:
    """Return how many focal planes of ``slide`` a run with ``options`` searches."""
    return len(slide.planes) if options.focus == "each-cell" else 1


def _create_scorer(focused_slide: Slide, model: Model, backend: Backend, mask: ScreeningMask) -> TileScorer:
    if model.kind is PATCH_CLASSIFIER:
        return PatchScorer(focused_slide, model, backend, mask)
    if model.card.second_stage:
        return TwoStageScorer(focused_slide, model, backend, mask)
    return NucleusScorer(focused_slide, model, backend, mask)


def _run_tasks(
    message: str, tasks: Sequence[Callable[[], None]], collect_partial_result: Callable[[], PartialResult]
) -> Job[None]:
    yield Progress(message, 0, len(tasks))
    next_partial_time = 0.0
    with closing(map_in_threads(operator.call, tasks)) as completions:
        for completed_count, _ in enumerate(completions, 1):
            partial_result = None
            now = time.monotonic()
            if now >= next_partial_time:
                partial_result = collect_partial_result()
                cost_s = time.monotonic() - now
                next_partial_time = now + max(MIN_PARTIAL_INTERVAL_S, PARTIAL_INTERVAL_FACTOR * cost_s)
            yield Progress(message, completed_count, len(tasks), partial_result)


def _collect_results(
    scorer: TileScorer, focused_slide: Slide, card: ModelCard, max_finding_count: int | None = None
) -> PartialResult:
    """Return the results of ``scorer``, each in the focal plane from which ``focused_slide`` took its pixels."""

    def get_planes_at(xy: np.ndarray) -> np.ndarray:
        if isinstance(focused_slide.reader, FocusStackReader):
            return focused_slide.reader.get_planes_at(xy).astype(int)
        return np.zeros(len(xy), int)

    finding_table = scorer.collect_findings(max_finding_count)
    crowded_groups = scorer.collect_crowded_groups()
    normal_xy = scorer.select_normal_nuclei(finding_table.xy[finding_table.score >= card.threshold])
    normal_points = zip(normal_xy.round(1).tolist(), get_planes_at(normal_xy).tolist(), strict=True)
    return PartialResult(
        scorer.build_heatmap(),
        replace(finding_table, plane=get_planes_at(finding_table.xy)),
        card.limitations,
        replace(crowded_groups, plane=get_planes_at(crowded_groups.xy)),
        [NucleusPosition(x, y, plane) for (x, y), plane in normal_points],
    )
