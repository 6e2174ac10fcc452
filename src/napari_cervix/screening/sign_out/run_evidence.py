"""What a screening run tells the reader who signs a case."""

from dataclasses import dataclass
from pathlib import Path

from napari_cervix.screening.run_record import RunRecord
from napari_cervix.screening.runs import list_stored_runs, read_run_record
from napari_cervix.screening.slide_status import read_slide_status, select_worklist_run
from napari_cervix.slide.slide import Slide

FLAG_DESCRIPTIONS = {
    "partial": "Partial: not all of the slide was screened.",
    "unfocused": "Unfocused: cells may have been missed out of focus.",
    "scanty": "Scanty: the cell estimate is below Bethesda's minimum.",
    "unfamiliar": "Unfamiliar: the slide is unlike the model's training data.",
    "rescaled": "Rescaled: the run used a scale other than the slide's.",
    "unchecked": "Unchecked: this model estimates neither focus nor cellularity.",
}


@dataclass(frozen=True)
class RunEvidence:
    """The default is the evidence of a reader who was shown no run."""

    run_name: str = ""
    record: RunRecord | None = None
    flags: tuple[str, ...] = ()

    @property
    def preparation(self) -> str:
        """A key of `SPECIMEN_TYPES`, or "" if the run was not given one."""
        preparation = self.record.options.get("preparation", "unknown") if self.record else "unknown"
        return "" if preparation == "unknown" else preparation

    def format_cellularity(self) -> str:
        if self.record is None or self.record.quality is None:
            return "Not estimated"
        rounded_count = float(f"{self.record.quality.squamous_cell_count:.2g}")
        scope = " in the area screened" if self.record.screened_fraction < 1 else ""
        return f"About {rounded_count:,.0f} squamous cells{scope} (automated estimate)"


UNFINISHED_RUN_EVIDENCE = RunEvidence(flags=("partial",))
"""The evidence of a reader who is shown the partial result of a run in progress."""


def find_run_directory(slide: Slide, run_name: str) -> Path | None:
    """Look a run of ``slide`` up by ``run_name``, since its path changes when the work directory moves."""
    return next((directory for directory in list_stored_runs(slide) if directory.name == run_name), None)


def read_run_evidence(slide: Slide, run_name: str = "") -> RunEvidence:
    """Return the evidence of the stored run ``run_name``, or else of the worklist's run of ``slide``, if any."""
    run_directory = find_run_directory(slide, run_name) or select_worklist_run(list_stored_runs(slide))
    if run_directory is None:
        return RunEvidence()
    flags = read_slide_status(slide, run_directory).flags
    return RunEvidence(run_directory.name, read_run_record(run_directory), flags)


def describe_flags(flags: tuple[str, ...]) -> str:
    return " ".join(FLAG_DESCRIPTIONS.get(flag, f"Flagged as {flag}.") for flag in flags)
