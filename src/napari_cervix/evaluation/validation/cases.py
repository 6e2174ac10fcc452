"""The slides of a validation study."""

from collections.abc import Sequence
from dataclasses import dataclass

from napari_cervix.annotations.bethesda import UNSATISFACTORY
from napari_cervix.datasets.splits.groups import SlideOrigin, compute_group_keys, find_rescans
from napari_cervix.labels import get_label
from napari_cervix.screening.slide_status import SlideStatus
from napari_cervix.screening.worklist.entries import CaseSummary


@dataclass(frozen=True)
class StudyCase:
    """A slide whose reference diagnosis names a Bethesda category."""

    name: str
    reference: str
    """The name of a label, or `UNSATISFACTORY`."""
    summary: CaseSummary
    screening: SlideStatus
    threshold: float | None = None
    """That of the slide's run, or None if it has none."""
    is_adaptation_slide: bool = False
    """Whether the run's model records the slide as one of the negative slides to which it was adapted."""

    @property
    def is_abnormal(self) -> bool:
        return is_abnormal_label(self.reference)

    @property
    def is_satisfactory(self) -> bool:
        return self.reference != UNSATISFACTORY

    @property
    def origin(self) -> SlideOrigin:
        return SlideOrigin.from_ids(self.summary.patient_id, self.summary.slide_id, self.summary.aligned_scan_ids)


def is_abnormal_label(label: str) -> bool:
    return get_label(label).category == "abnormal"


def drop_rescans(cases: Sequence[StudyCase]) -> list[StudyCase]:
    """Return ``cases`` with only the first of the copies and aligned scans of each physical slide."""
    if not cases:
        return []
    is_rescan = find_rescans([case.origin for case in cases], [0] * len(cases))
    return [case for case, is_dropped in zip(cases, is_rescan, strict=True) if not is_dropped]


def list_patient_keys(cases: Sequence[StudyCase]) -> list[str]:
    """Return a key for each of ``cases``, shared by those of one patient."""
    return compute_group_keys([case.origin for case in cases]) if cases else []
