"""A screening run, and the files of its directory."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import tifffile

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.records import read_record, write_record
from napari_cervix.screening.findings import FindingTable, read_findings, write_findings
from napari_cervix.screening.heatmap import write_heatmap
from napari_cervix.screening.run_record import FORMAT_VERSION, RunRecord
from napari_cervix.slide.slide import Slide

if TYPE_CHECKING:
    import pandas as pd

RECORD_FILENAME = "run.json"
HEATMAP_FILENAME = "heatmap.ome.tif"
FINDINGS_FILENAME = "findings.csv"
FEATURES_FILENAME = "traits.npy"
DETECTOR_LOGITS_FILENAME = "detector_logits.npy"
CROWDED_GROUPS_FILENAME = "crowded_groups.csv"
REPORT_FILENAME = "report.html"
DEIDENTIFIED_REPORT_FILENAME = "report-deidentified.html"


@dataclass(frozen=True)
class Run:
    """The result of screening one slide, which is stored in ``directory``."""

    directory: Path
    record: RunRecord
    heatmap: np.ndarray
    """2-D float32 scores that span the slide: 0 on background, and NaN where it was not screened."""
    finding_table: FindingTable
    """By descending score."""
    crowded_groups: FindingTable = field(default_factory=FindingTable.create_empty)
    """Dense groups of dark cells, which are listed whatever the model's scores."""
    notices: tuple[str, ...] = ()
    """A message for each existing file that was backed up when the run was saved. Not stored."""

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The columns x, y (level-0 pixels), score, label and plane, by descending score."""
        return self.finding_table.to_data_frame()

    @property
    def embeddings(self) -> np.ndarray | None:
        """The (n, EMBEDDING_SIZE) float16 embeddings of the findings, or None unless the model had two stages."""
        return self.finding_table.features if self.record.model.embedding_id else None

    def write(self, directory: Path, slide: Slide) -> None:
        """Write everything but the reports of this run of ``slide`` to ``directory``."""
        has_planes = len(slide.planes) > 1
        write_findings(directory / FINDINGS_FILENAME, self.finding_table, has_planes)
        write_findings(directory / CROWDED_GROUPS_FILENAME, self.crowded_groups, has_planes)
        np.save(directory / DETECTOR_LOGITS_FILENAME, self.finding_table.detector_logit)
        np.save(directory / FEATURES_FILENAME, self.finding_table.features)
        write_heatmap(directory / HEATMAP_FILENAME, self.heatmap, slide)
        write_record(directory / RECORD_FILENAME, self.record)

    def format_summary(self, threshold: float | None = None) -> str:
        """Say what was not screened, and how many findings reach ``threshold``, by default the model's."""
        if threshold is None:
            threshold = self.record.threshold
        finding_count = np.count_nonzero(self.finding_table.score >= threshold)
        return " ".join([*self.record.describe_gaps(), f"Findings at or above the threshold: {finding_count:,}."])


def load_run(directory: Path) -> Run:
    """Read the run that is stored in ``directory``."""
    record = read_run_record(directory)
    try:
        with translate_os_errors(directory, "read"):
            findings = list(read_findings(directory / FINDINGS_FILENAME))
            finding_table = FindingTable.from_findings(findings, np.load(directory / FEATURES_FILENAME))
            crowded_groups = FindingTable.create_empty()
            # Earlier releases wrote no screened area, and leave the next two files behind when they replace a run.
            if record.screened_area_mm2 is not None:
                detector_logits = np.load(directory / DETECTOR_LOGITS_FILENAME).reshape(len(findings))
                finding_table = replace(finding_table, detector_logit=detector_logits)
                crowded_groups = FindingTable.from_findings(list(read_findings(directory / CROWDED_GROUPS_FILENAME)))
            heatmap = tifffile.imread(directory / HEATMAP_FILENAME)
    except (ValueError, EOFError, LookupError, TypeError, OverflowError, RuntimeError, zlib.error) as error:
        raise CervixError(f"{directory} has a corrupt heatmap or table of findings: screen the slide again.") from error
    return Run(directory, record, heatmap, finding_table, crowded_groups)


def read_run_record(directory: Path) -> RunRecord:
    """Read only run.json of the run in ``directory``."""
    return read_record(directory / RECORD_FILENAME, RunRecord, FORMAT_VERSION)


def list_stored_runs(slide: Slide) -> list[Path]:
    """Return the run directories in the work directory of ``slide``, newest first."""
    work_path = slide.work_directory.find_path()
    if work_path is None:
        return []
    return sorted((path.parent for path in work_path.glob(f"runs/[!.]*/{RECORD_FILENAME}")), reverse=True)
