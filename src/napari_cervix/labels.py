"""The Bethesda labels, their colors, and the category that each has in training."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

LabelCategory = Literal["abnormal", "normal", "excluded", "reviewed", "region"]

REVIEWED = "Reviewed"
REGION = "Region"
UNLABELED = "Unlabelled"
REDACTED_LABEL = "Other label"
_GRAY = "#777777"


class Label(NamedTuple):
    name: str
    category: LabelCategory
    color: str
    description: str = ""
    """Empty for a user-defined label."""


# The Okabe-Ito palette, which is distinguishable under all common color vision deficiencies. It has fewer colors than
# there are labels, so related labels share a color and the name is drawn next to the annotation.
# Abnormal has the wine of Paul Tol's muted palette, so that it is never taken for a grade.
LABELS = (
    Label("NILM", "normal", "#0072b2", "Negative for intraepithelial lesion or malignancy"),
    Label("ASC-US", "abnormal", "#f0e442", "Atypical squamous cells of undetermined significance"),
    Label("LSIL", "abnormal", "#e69f00", "Low-grade squamous intraepithelial lesion"),
    Label("ASC-H", "abnormal", "#cc79a7", "Atypical squamous cells, cannot exclude HSIL"),
    Label("HSIL", "abnormal", "#d55e00", "High-grade squamous intraepithelial lesion"),
    Label("SCC", "abnormal", "#000000", "Squamous cell carcinoma"),
    Label("AGC", "abnormal", "#009e73", "Atypical glandular cells"),
    Label("AIS", "abnormal", "#009e73", "Endocervical adenocarcinoma in situ"),
    Label("Adenocarcinoma", "abnormal", "#009e73", "Adenocarcinoma"),
    Label("Abnormal", "abnormal", "#882255", "Abnormal, not graded"),
    Label("Endocervical", "normal", "#0072b2", "Normal endocervical cells"),
    Label("Metaplastic", "normal", "#0072b2", "Squamous metaplasia"),
    Label("Reactive", "normal", "#0072b2", "Reactive change"),
    Label("Organism", "normal", "#0072b2", "An organism"),
    Label("Artefact", "normal", "#0072b2", "Debris, ink or another artefact"),
    Label("Endometrial", "excluded", _GRAY, "Endometrial cells; excluded from training"),
    Label("Unsure", "excluded", _GRAY, "Undecided; excluded from training"),
    Label(REVIEWED, "reviewed", "#56b4e9", "An area in which every abnormal cell is annotated"),
)
# Not in LABELS, because a cell cannot have this label.
_REGION_LABEL = Label(REGION, "region", "#7b3294", "An area to examine, which implies no label for its cells")

_SYNONYMS = {
    "normal": "nilm",
    "negativeforintraepitheliallesion": "nilm",
    "artifact": "artefact",
    "agus": "agc",
    "lgsil": "lsil",
    "lowgradesil": "lsil",
    "hgsil": "hsil",
    "highgradesil": "hsil",
    "sqcc": "scc",
}
_CATEGORY_RANKS = {"normal": 0, "excluded": 1, "reviewed": 1, "region": 1, "abnormal": 2}
_GRADES_BY_SEVERITY = ("ASC-US", "LSIL", "AGC", "ASC-H", "HSIL", "AIS", "SCC", "Adenocarcinoma")


def normalize_label_name(name: str) -> str:
    """Return ``name`` in lower case, without spaces and punctuation."""
    return re.sub(r"[\s_.,/\-‐-―]", "", name.casefold())


_KNOWN_LABELS = {normalize_label_name(label.name): label for label in (*LABELS, _REGION_LABEL)}
_KNOWN_LABELS |= {normalize_label_name(label.description): label for label in LABELS}
_KNOWN_LABELS |= {synonym: _KNOWN_LABELS[name] for synonym, name in _SYNONYMS.items()}


@lru_cache(1024)
def get_label(name: str) -> Label:
    """Return the known label for any spelling of ``name``. An unknown name is kept as typed, and is never normal."""
    return _KNOWN_LABELS.get(normalize_label_name(name)) or Label(name.strip() or UNLABELED, "excluded", _GRAY)


def get_severity(name: str) -> tuple[int, int]:
    """Return a sort key for the label ``name`` that increases from normal, through undecided, to carcinoma."""
    label = get_label(name)
    grade_rank = _GRADES_BY_SEVERITY.index(label.name) if label.name in _GRADES_BY_SEVERITY else -1
    return _CATEGORY_RANKS[label.category], grade_rank


def redact_label(name: str) -> str:
    """Replace a label ``name`` that is not built in: it is free text, such as an NDPA title, and may name a patient."""
    if name == UNLABELED or get_label(name).description:
        return name
    return REDACTED_LABEL
