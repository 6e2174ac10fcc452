"""A case list: a table that assigns patient ids, diagnoses and further columns to many slides at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from napari_cervix.annotations.bethesda import GLANDULAR_RESULTS, SQUAMOUS_RESULTS, UNSATISFACTORY
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.metadata import CASE_COLUMNS, DIAGNOSIS, IS_NEGATIVE, PATIENT_ID
from napari_cervix.annotations.patient_ids import normalize_patient_id
from napari_cervix.annotations.undo_history import Change
from napari_cervix.errors import CervixError
from napari_cervix.io.tables import TableRow, read_table, rename_duplicates
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.labels import get_label, get_severity, normalize_label_name
from napari_cervix.slide.slide import Slide

COLUMN_ALIASES = {
    **dict.fromkeys(("slide_id", "slide_name", "slide_file", "file", "file_name", "filename"), "slide"),
    **dict.fromkeys(("patient_id", "patientid", "patient_no", "patient_number"), "patient"),
    **dict.fromkeys(("cytology_diagnosis", "cytological_diagnosis", "cytology_result", "bethesda"), "cytology"),
    "dx": "diagnosis",
}
_NILM = r"nilm|negative ?for ?intra ?epithelial ?lesions?( ?(or|and) ?malignancy)?"
_BENIGN = r"with|and|reactive|cellular|changes?|inflammation|atrophy|atrophic|candida|trichomonas|bacterial|vaginosis"
_NON_CYTOLOGICAL_NEGATIVE = re.compile(r"((hr)?hpv|biopsy|histology)?:?neg(ative)?")
_UNSATISFACTORY = re.compile(r"unsat|inadequate|insufficient|not (adequate|satisfactory)", re.IGNORECASE)
_SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+E\+\d+")
_LABELS_BY_RESULT = {
    normalize_label_name(text): key.partition(",")[0]
    for key, description in (SQUAMOUS_RESULTS | GLANDULAR_RESULTS).items()
    for text in (key, description)
}


@dataclass(frozen=True)
class Case:
    """One row of a case list."""

    slide_name: str
    patient_id: str
    diagnosis: str
    is_unsatisfactory: bool
    slide_path: Path | None = None
    """None for a row that is skipped, for the reason in ``effect``."""
    effect: str = ""
    further_columns: Mapping[str, str] = field(default_factory=dict)
    """The other cells that are not empty, by heading."""


class _SlideLookup:
    """Finds slides by file name or stem, ignoring case."""

    def __init__(self, slide_paths: Sequence[Path]) -> None:
        self._by_name = defaultdict[str, list[Path]](list)
        self._by_unpadded_name = defaultdict[str, list[Path]](list)
        for path in slide_paths:
            names = {path.name.casefold(), path.stem.casefold()}
            for name in names:
                self._by_name[name].append(path)
            for name in {name.lstrip("0") for name in names}:
                self._by_unpadded_name[name].append(path)

    def find_paths(self, slide_name: str) -> list[Path]:
        """Prefer an exact match to one without leading zeros, which a spreadsheet drops from a number."""
        name = PureWindowsPath(slide_name).name.casefold()
        if not name:
            return []
        return self._by_name.get(name) or self._by_unpadded_name.get(name.lstrip("0"), [])


def is_nilm(diagnosis: str) -> bool:
    """Return whether ``diagnosis`` is a cytological NILM. A bare "negative" may refer to an HPV test or a biopsy."""
    text = " ".join(re.findall(r"[^\W_]+|\?", diagnosis.casefold().replace(".", "")))
    return bool(re.fullmatch(rf"({_NILM})( ({_NILM}|{_BENIGN}))*", text)) or normalize_label_name(diagnosis) == "nilm"


def parse_reference_label(diagnosis: str, further_columns: Mapping[str, str]) -> str | None:
    """Return the label that ``diagnosis`` names, the most severe of several, `UNSATISFACTORY`, or None if unknown."""
    parts = filter(str.strip, re.split(r"[+;/&()]", diagnosis))
    for texts in ([diagnosis], parts):
        labels = [get_label(_LABELS_BY_RESULT.get(normalize_label_name(text), text)) for text in texts]
        if labels and all(label.category == "abnormal" for label in labels):
            return max((label.name for label in labels), key=get_severity)
    if _UNSATISFACTORY.search(diagnosis):
        return UNSATISFACTORY
    if not is_nilm(diagnosis):
        return None
    return UNSATISFACTORY if any(map(_UNSATISFACTORY.search, further_columns.values())) else "NILM"


def preview_cases(table_path: Path, slide_paths: Sequence[Path]) -> Job[list[Case]]:
    """Return the effect that each row of ``table_path`` would have on ``slide_paths``, without changing anything."""
    table = read_table(table_path, ["slide"], COLUMN_ALIASES)
    if not any(len(list(filter(None, row.headings))) > 1 for row in table.rows):
        raise CervixError(f"{table_path} has no rows under the headings slide and patient, diagnosis or another.")
    lookup = _SlideLookup(slide_paths)
    cases = _merge_further_columns([_parse_case(row, lookup) for row in table.rows])
    values_by_slide = defaultdict(set)
    for case in cases:
        values = normalize_patient_id(case.patient_id), normalize_label_name(case.diagnosis), case.is_unsatisfactory
        values_by_slide[case.slide_path].add(values)
    for index, case in enumerate(cases):
        yield Progress("Reading the slides", index, len(cases))
        if case.slide_path and len(values_by_slide[case.slide_path]) > 1:
            cases[index] = replace(case, slide_path=None, effect="Skipped: another row for this slide conflicts")
        else:
            cases[index] = _process_case(case, dry_run=True)
    return cases


def apply_cases(cases: Sequence[Case], on_saved: Callable[[Path], object] | None = None) -> Job[list[Case]]:
    """Store the previewed ``cases``, and return them with their actual effects. ``on_saved`` gets each slide's path."""
    results: list[Case] = []
    for case in cases:
        yield Progress("Saving", len(results), len(cases))
        result = _process_case(case, dry_run=False)
        results.append(result)
        if on_saved is not None and result.slide_path is not None:
            on_saved(result.slide_path)
    return results


def format_case_counts(cases: Sequence[Case]) -> str:
    used_count = sum(case.slide_path is not None for case in cases)
    text = f"Rows used: {used_count}. Rows not used: {len(cases) - used_count}."
    if headings := list_further_headings(case.further_columns for case in cases if case.slide_path):
        text += f" Further columns: {', '.join(headings)}."
    return text


def list_further_headings(column_sets: Iterable[Mapping[str, str]]) -> list[str]:
    """Return each heading in ``column_sets`` once, in order of first appearance."""
    return list(dict.fromkeys(heading for columns in column_sets for heading in columns))


def _merge_further_columns(cases: Sequence[Case]) -> list[Case]:
    """Give all rows of one slide the same further columns, in which differing values are joined."""
    values_by_slide = defaultdict[Path | None, dict[str, dict[str, None]]](dict)
    for case in cases:
        for heading, value in case.further_columns.items():
            values_by_slide[case.slide_path].setdefault(heading, {})[value] = None
    columns_by_slide = {
        path: {heading: "; ".join(values) for heading, values in values_by_heading.items()}
        for path, values_by_heading in values_by_slide.items()
        if path is not None
    }
    return [
        replace(case, further_columns=columns_by_slide.get(case.slide_path, {})) if case.slide_path else case
        for case in cases
    ]


def _parse_case(row: TableRow, lookup: _SlideLookup) -> Case:
    cells = row.cells
    is_unsatisfactory = any(_UNSATISFACTORY.search(cell) for column, cell in cells.items() if column != "slide")
    # If there is a cytology column, the diagnosis column is often the result of a biopsy.
    diagnosis_column = "cytology" if "cytology" in cells else "diagnosis"
    headings = rename_duplicates(" ".join(heading.split()) or "Unnamed" for heading in row.headings)
    further_columns = {
        heading: cell
        for (column, cell), heading in zip(cells.items(), headings, strict=True)
        if cell and column not in ("slide", "patient", diagnosis_column)
    }
    diagnosis = cells.get(diagnosis_column, "")
    case = Case(cells["slide"], cells.get("patient", ""), diagnosis, is_unsatisfactory, further_columns=further_columns)
    if _SCIENTIFIC_NOTATION.fullmatch(case.patient_id):
        return replace(case, effect="Skipped: the spreadsheet has rounded its patient id")
    slide_paths = lookup.find_paths(case.slide_name)
    if not slide_paths:
        return replace(case, effect="No such slide")
    if len(slide_paths) > 1:
        return replace(case, effect=f"Skipped: {len(slide_paths)} slides have this name")
    return replace(case, slide_path=slide_paths[0])


def _process_case(case: Case, dry_run: bool) -> Case:
    if case.slide_path is None:
        return case
    try:
        with Slide(case.slide_path) as slide:
            document = Document(slide)
            metadata = _compute_metadata(case, document)
            effect = _describe_status(case, document, metadata)
            if document.patient_id and case.patient_id and case.patient_id != document.patient_id:
                effect += f"; replaces patient {document.patient_id}"
            if not dry_run:
                document.apply_change(Change(metadata=metadata))
    except CervixError as error:
        return replace(case, slide_path=None, effect=f"Skipped: {error}")
    return replace(case, effect=effect)


def _compute_metadata(case: Case, document: Document) -> dict[str, Any]:
    """Return the values that ``case`` sets. An empty cell leaves the stored value unchanged."""
    metadata: dict[str, Any] = {}
    if case.patient_id:
        metadata[PATIENT_ID.name] = case.patient_id
    if case.diagnosis:
        metadata[DIAGNOSIS.name] = case.diagnosis
    if case.further_columns:
        metadata[CASE_COLUMNS.name] = {**document.get_metadata(CASE_COLUMNS), **case.further_columns}
    if case.is_unsatisfactory:
        metadata[IS_NEGATIVE.name] = False
    # A negative HPV or biopsy result neither makes a slide negative nor overrides the user's flag.
    elif case.diagnosis and not _NON_CYTOLOGICAL_NEGATIVE.fullmatch(normalize_label_name(case.diagnosis)):
        metadata[IS_NEGATIVE.name] = is_nilm(case.diagnosis) and not document.has_abnormal_annotations()
    return metadata


def _describe_status(case: Case, document: Document, metadata: Mapping[str, Any]) -> str:
    if metadata.get(IS_NEGATIVE.name, document.is_negative):
        return "Negative"
    if case.is_unsatisfactory:
        return "Not negative: unsatisfactory"
    if is_nilm(case.diagnosis) and document.has_abnormal_annotations():
        return "Not negative: it has abnormal annotations"
    if get_label(parse_reference_label(case.diagnosis, {}) or "").category == "abnormal":
        return "Abnormal"
    if case.diagnosis:
        return "Not negative: only NILM is"
    return "No diagnosis" if case.further_columns else "Patient id only"
