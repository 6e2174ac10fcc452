"""Mapping the labels of a dataset to a classifier's classes."""

from collections.abc import Iterable
from typing import NamedTuple

from napari_cervix.labels import LABELS, get_label

BINARY_CLASSES = "normal", "abnormal"
LOW_GRADE = 0
HIGH_GRADE = 1
UNGRADED = -1
GRADES_BY_LABEL = {"ASC-US": LOW_GRADE, "LSIL": LOW_GRADE, "ASC-H": HIGH_GRADE, "HSIL": HIGH_GRADE, "SCC": HIGH_GRADE}


class HerlevClass(NamedTuple):
    """The equivalents of one of Herlev's classes in the other two terminologies."""

    bethesda: str
    cin: str


HERLEV_CLASSES = {
    "superficial": HerlevClass("NILM", "normal"),
    "intermediate": HerlevClass("NILM", "normal"),
    "columnar": HerlevClass("NILM", "normal"),
    "mild dysplasia": HerlevClass("LSIL", "CIN1"),
    "moderate dysplasia": HerlevClass("HSIL", "CIN2"),
    "severe dysplasia": HerlevClass("HSIL", "CIN3"),
    "carcinoma in situ": HerlevClass("HSIL", "CIN3"),
}
_BETHESDA_LABELS = {
    name: equivalents.bethesda
    for herlev_name, equivalents in HERLEV_CLASSES.items()
    for name in (herlev_name, equivalents.cin)
}
_SEVERITY_ORDER = ["normal", *HERLEV_CLASSES, "CIN1", "CIN2", "CIN3", *(label.name for label in LABELS), "abnormal"]
_SEVERITY_RANKS = {name: rank for rank, name in enumerate(_SEVERITY_ORDER)}
_CLASSES_BY_GRADE = {LOW_GRADE: "LSIL", HIGH_GRADE: "HSIL"}


def get_bethesda_label(name: str) -> str:
    """Return the product's label for the label or class ``name``. An unknown name is returned as it is."""
    return _BETHESDA_LABELS.get(name) or get_label(name).name


def is_abnormal(name: str) -> bool | None:
    """Return whether the label or class ``name`` is abnormal, or None if it is neither that nor normal."""
    return {"abnormal": True, "normal": False}.get(get_label(get_bethesda_label(name)).category)


def get_class_name(label: str, taxonomy: str) -> str | None:
    """Return the class of ``label``, or None if it determines none. ``taxonomy`` is "named" or a count of classes."""
    bethesda_label = get_bethesda_label(label)
    if taxonomy == "named":
        return label if label in HERLEV_CLASSES else bethesda_label
    is_abnormal_label = is_abnormal(label)
    if is_abnormal_label is None:
        return None
    if taxonomy == "2":
        return "abnormal" if is_abnormal_label else "normal"
    if taxonomy == "3":
        if not is_abnormal_label:
            return "NILM"
        return _CLASSES_BY_GRADE.get(GRADES_BY_LABEL.get(bethesda_label, UNGRADED))
    if label not in HERLEV_CLASSES:
        return None
    return {"4": HERLEV_CLASSES[label].cin, "5": label if is_abnormal_label else "normal", "7": label}[taxonomy]


def sort_classes(class_names: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct ``class_names`` by ascending severity, with unknown ones between normal and abnormal."""

    def get_sort_key(name: str) -> tuple[int, int, str]:
        return (False, None, True).index(is_abnormal(name)), _SEVERITY_RANKS.get(name, 0), name

    return tuple(sorted(set(class_names), key=get_sort_key))
