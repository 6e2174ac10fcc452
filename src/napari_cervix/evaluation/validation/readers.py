"""Each reader's signed interpretations against the reference."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from napari_cervix.annotations.bethesda import UNSATISFACTORY
from napari_cervix.annotations.interpretation import Interpretation, normalize_reader_name
from napari_cervix.evaluation.validation.agreement import BinaryAgreement, compute_binary_agreement, compute_kappa
from napari_cervix.evaluation.validation.cases import StudyCase, drop_rescans, is_abnormal_label, list_patient_keys
from napari_cervix.labels import get_severity

MIN_HIGH_GRADE_LABEL = "ASC-H"
UNGRADED_LABEL = "Abnormal"
DISCORDANCE_KINDS = ("Missed", "Undercalled", "Adequacy differs", "Overcalled")
"""In the order in which they are listed."""
MISSED, UNDERCALLED, ADEQUACY_DIFFERS, OVERCALLED = DISCORDANCE_KINDS


@dataclass(frozen=True)
class Reading:
    """One reader's current interpretation of a case."""

    case: StudyCase
    signed: Interpretation

    @property
    def label(self) -> str:
        return self.signed.result.label

    @property
    def is_high_grade(self) -> bool:
        return self.signed.result.has_other_malignancy or _is_high_grade_label(self.label)

    @property
    def has_binary_outcome(self) -> bool:
        """An abnormal slide that the reader found unsatisfactory counts as missed."""
        return self.case.is_abnormal or UNSATISFACTORY not in (self.case.reference, self.label)

    @property
    def discordance(self) -> str:
        """One of `DISCORDANCE_KINDS`, or "" if the reading agrees with the reference."""
        reference = self.case.reference
        if self.label == reference or (reference == UNGRADED_LABEL and is_abnormal_label(self.label)):
            return ""
        if self.case.is_abnormal and not is_abnormal_label(self.label):
            return MISSED
        if UNSATISFACTORY in (reference, self.label):
            return ADEQUACY_DIFFERS
        if self.signed.result.has_other_malignancy:
            return OVERCALLED
        return UNDERCALLED if get_severity(self.label) < get_severity(reference) else OVERCALLED


@dataclass(frozen=True, kw_only=True)
class ReaderComparison:
    reader: str
    slide_count: int
    patient_count: int
    blind_count: int
    rescan_count: int
    unsatisfactory_count: int
    """The unsatisfactory slides without an abnormal reference, which the binary agreements omit."""
    categories: list[str]
    confusion: list[list[int]]
    """A row for each of ``categories`` as the reference, and a column for each as the interpretation."""
    category_kappa: float | None
    abnormal: BinaryAgreement
    high_grade: BinaryAgreement
    discordant: list[Reading]


def compare_readers(cases: Sequence[StudyCase]) -> list[ReaderComparison]:
    """Return a comparison for each reader who signed any of ``cases``. Readers are never pooled."""
    readings_by_reader = defaultdict(list)
    for case in cases:
        for signed in case.summary.interpretations:
            readings_by_reader[normalize_reader_name(signed.reader)].append(Reading(case, signed))
    return [_compare_reader(readings) for _, readings in sorted(readings_by_reader.items())]


def _compare_reader(all_readings: Sequence[Reading]) -> ReaderComparison:
    cases = drop_rescans([reading.case for reading in all_readings])
    paths = {case.screening.path for case in cases}
    readings = [reading for reading in all_readings if reading.case.screening.path in paths]
    pair_counts = Counter((reading.case.reference, reading.label) for reading in readings)
    categories = sorted({label for pair in pair_counts for label in pair}, key=_get_category_key)
    binary = [reading for reading in readings if reading.has_binary_outcome]
    graded = [reading for reading in readings if reading.case.reference != UNGRADED_LABEL]
    graded_binary = [reading for reading in binary if reading.case.reference != UNGRADED_LABEL]
    discordant = [reading for reading in readings if reading.discordance]
    return ReaderComparison(
        reader=readings[0].signed.reader,
        slide_count=len(readings),
        patient_count=len(set(list_patient_keys(cases))),
        blind_count=sum(reading.signed.is_blind for reading in readings),
        rescan_count=len(all_readings) - len(readings),
        unsatisfactory_count=len(readings) - len(binary),
        categories=categories,
        confusion=[[pair_counts[reference, label] for label in categories] for reference in categories],
        category_kappa=compute_kappa(
            [reading.case.reference for reading in graded], [reading.label for reading in graded]
        ),
        abnormal=compute_binary_agreement(
            [reading.case.is_abnormal for reading in binary],
            [reading.signed.result.is_abnormal for reading in binary],
        ),
        high_grade=compute_binary_agreement(
            [_is_high_grade_label(reading.case.reference) for reading in graded_binary],
            [reading.is_high_grade for reading in graded_binary],
        ),
        discordant=sorted(discordant, key=lambda reading: DISCORDANCE_KINDS.index(reading.discordance)),
    )


def _is_high_grade_label(label: str) -> bool:
    return get_severity(label) >= get_severity(MIN_HIGH_GRADE_LABEL)


def _get_category_key(label: str) -> tuple[bool, tuple[int, int]]:
    return label == UNSATISFACTORY, get_severity(label)
