"""The screening run that is displayed over the slide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from psygnal import Signal

from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.settings import HEATMAP_OPACITY
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.task_runner import TaskRunner
from napari_cervix.jobs.job import Job, Progress, map_progress
from napari_cervix.screening.findings import FindingTable
from napari_cervix.screening.heatmap import downsample_heatmap
from napari_cervix.screening.pipeline import PartialResult
from napari_cervix.screening.ranking import Ranking
from napari_cervix.screening.run_record import NucleusPosition
from napari_cervix.screening.runs import Run, list_stored_runs, load_run
from napari_cervix.slide.slide import Slide

MAX_HEATMAP_SIZE_PX = 2048
"""The heatmap is drawn as one texture, and every graphics driver supports this size."""
INITIAL_THRESHOLD = 0.5


@dataclass(frozen=True)
class ScreeningDisplay:
    """A run or a partial result, ranked and downsampled. It is built on a worker thread."""

    slide_id: str
    run: Run | None
    """None for a partial result."""
    heatmap: np.ndarray
    threshold: float
    findings: FindingTable
    ranking: Ranking
    limitations: str
    crowded_groups: FindingTable
    normal_nuclei: Sequence[NucleusPosition]

    @classmethod
    def from_result(cls, result: Run | PartialResult, slide: Slide, threshold: float = 0) -> ScreeningDisplay:
        """Prepare ``result`` of ``slide`` for display. ``threshold`` applies to a partial result: a run has its own."""
        run = None
        normal_nuclei: Sequence[NucleusPosition]
        if isinstance(result, Run):
            run = result
            threshold = result.record.threshold
            limitations = result.record.model.limitations
            normal_nuclei = result.record.normal_nuclei
        else:
            limitations = result.limitations
            normal_nuclei = result.normal_nuclei
        heatmap = downsample_heatmap(result.heatmap, MAX_HEATMAP_SIZE_PX)
        return cls(
            slide_id=slide.id,
            run=run,
            heatmap=heatmap,
            threshold=threshold,
            findings=result.finding_table,
            ranking=Ranking(result.finding_table, slide.require_mpp()),
            limitations=limitations,
            crowded_groups=result.crowded_groups,
            normal_nuclei=normal_nuclei,
        )


def prepare_displays(screening_job: Job[Run], slide: Slide, threshold: float) -> Job[ScreeningDisplay]:
    """Run ``screening_job`` on ``slide``, converting each partial result and the run to a `ScreeningDisplay`."""

    def convert_partial_result(progress: Progress) -> Progress:
        if progress.partial is None:
            return progress
        return replace(progress, partial=ScreeningDisplay.from_result(progress.partial, slide, threshold))

    run = yield from map_progress(screening_job, convert_partial_result)
    return ScreeningDisplay.from_result(run, slide)


class ScreeningState:
    """A slide opens with its newest run, unless the blind-reading policy hides model results."""

    changed = Signal()
    stored_run_opened = Signal()
    """A run that was loaded from the disk is now displayed. Emitted after `changed`."""

    run: Run | None
    """None while a run is in progress, and if there is none."""
    heatmap: np.ndarray | None
    findings: FindingTable
    """Highest score first."""
    ranking: Ranking
    limitations: str
    crowded_groups: FindingTable
    normal_nuclei: Sequence[NucleusPosition]
    is_heatmap_visible: bool

    def __init__(self, slide_state: SlideState, task_runner: TaskRunner, notifier: Notifier) -> None:
        self._slide_state = slide_state
        self._task_runner = task_runner
        self._notifier = notifier
        self.threshold = INITIAL_THRESHOLD
        self.opacity = HEATMAP_OPACITY.load()
        self._clear_result()
        slide_state.opened.connect(self.load_newest_run)

    @property
    def is_loading(self) -> bool:
        """Whether a stored run is being loaded."""
        return self._task_runner.is_busy

    @property
    def warnings(self) -> list[str]:
        """The warnings about the displayed run."""
        slide = self._slide_state.slide
        if self.run is None or slide is None:
            return []
        record = self.run.record
        warnings = list(record.warnings)
        if record.is_rescaled(slide):
            warnings.insert(0, f"This run used {record.mpp:g} µm per pixel, not the slide's scale: screen it again.")
        return warnings

    def load_newest_run(self) -> None:
        """Clear the displayed result, and start loading the open slide's newest run if it has one."""
        self._clear_result()
        self.changed.emit()
        slide = self._slide_state.slide
        if slide is None or not slide.mpp or not self._slide_state.blind_reading.shows_model_results:
            return
        with self._notifier.report_errors():
            run_directories = list_stored_runs(slide)
            if run_directories:
                self.open_run(run_directories[0])

    def open_run(self, run_directory: Path) -> None:
        """Load the open slide's run from ``run_directory`` on the task runner, and then display it."""
        slide = self._slide_state.require_slide()
        self._task_runner.submit_task(
            lambda: ScreeningDisplay.from_result(load_run(run_directory), slide), self._show_stored_run
        )

    def show_result(self, display: ScreeningDisplay) -> None:
        """Show ``display``, unless its slide is no longer open or model results are hidden."""
        slide = self._slide_state.slide
        if slide is None or slide.id != display.slide_id or not self._slide_state.blind_reading.shows_model_results:
            return
        self._task_runner.cancel_pending_task()
        self.run = display.run
        self.heatmap = display.heatmap
        self.limitations = display.limitations
        self.findings = display.findings
        self.ranking = display.ranking
        self.crowded_groups = display.crowded_groups
        self.normal_nuclei = display.normal_nuclei
        # A partial result must not reset a threshold that the user moved during the run.
        if display.run is not None:
            self.threshold = display.threshold
        self.changed.emit()

    def set_threshold(self, threshold: float) -> None:
        """Make heatmap scores below ``threshold`` (0 to 1) transparent."""
        self.threshold = threshold
        self.changed.emit()

    def set_opacity(self, opacity: float) -> None:
        """Set the heatmap's ``opacity`` (0 to 1), and save it in the settings."""
        self.opacity = opacity
        HEATMAP_OPACITY.save(opacity)
        self.changed.emit()

    def set_heatmap_visible(self, is_visible: bool) -> None:
        """Show the heatmap if ``is_visible``, or else hide it."""
        if is_visible != self.is_heatmap_visible:
            self.is_heatmap_visible = is_visible
            self.changed.emit()

    def toggle_heatmap(self) -> None:
        """Hide the heatmap if it is visible, or else show it."""
        self.set_heatmap_visible(not self.is_heatmap_visible)

    def _show_stored_run(self, display: ScreeningDisplay) -> None:
        self.show_result(display)
        if self.run is display.run:
            self.stored_run_opened.emit()

    def _clear_result(self) -> None:
        self.run = None
        self.heatmap = None
        self.findings = FindingTable.create_empty()
        self.ranking = Ranking(self.findings, mpp=1)
        self.limitations = ""
        self.crowded_groups = FindingTable.create_empty()
        self.normal_nuclei = ()
        self.is_heatmap_visible = True
