"""Findings: the positions that a model scores as possibly abnormal, and findings.csv."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

LOW_GRADE_LABEL = "Low grade"
HIGH_GRADE_LABEL = "High grade"
UNGRADED_LABEL = "Abnormal"
"""The label of every finding, unless the model's card says that its grade was validated."""
CROWDED_GROUP_LABEL = "Crowded group"


class Finding(NamedTuple):
    """One row of a `FindingTable`. The field names are the header of findings.csv."""

    x: float
    y: float
    """Level-0 pixels."""
    score: float
    """From 0 to 1, higher for more suspicious. It is not a probability."""
    label: str
    plane: int = 0


@dataclass(frozen=True, eq=False)
class FindingTable(Sequence[Finding]):
    """Findings as named columns. An integer index gives a `Finding`; a slice or an array gives another table.

    It is not a data frame, so that screening does not pay for importing pandas.
    """

    x: np.ndarray
    y: np.ndarray
    score: np.ndarray
    label: np.ndarray
    """Of dtype object."""
    plane: np.ndarray
    features: np.ndarray
    """(n, feature_count) float16 vectors, by which ranking measures similarity. ``feature_count`` may be 0.

    Those of a two-stage screener are its embeddings.
    """
    detector_logit: np.ndarray
    """The first stage's float32 logit, with which another head can score an embedding. NaN if it is unknown."""

    @classmethod
    def create_empty(cls, feature_count: int = 0) -> FindingTable:
        """Return a table without rows, whose feature vectors have the length ``feature_count``."""
        return cls.from_findings([], np.empty((0, feature_count), np.float16))

    @classmethod
    def from_findings(cls, findings: Sequence[Finding], features: np.ndarray | None = None) -> FindingTable:
        """Return the table of ``findings``. Raise `ValueError` unless ``features``, if given, has a row for each."""
        if features is None:
            features = np.empty((len(findings), 0), np.float16)
        if len(features) != len(findings):
            raise ValueError(f"features has {len(features)} rows, expected {len(findings)}")
        return cls(
            x=np.array([finding.x for finding in findings], float),
            y=np.array([finding.y for finding in findings], float),
            score=np.array([finding.score for finding in findings], float),
            label=np.array([finding.label for finding in findings], object),
            plane=np.array([finding.plane for finding in findings], int),
            features=features,
            detector_logit=np.full(len(findings), np.nan, np.float32),
        )

    @classmethod
    def concatenate_tables(cls, tables: Sequence[FindingTable]) -> FindingTable:
        """Return the rows of all ``tables``, of which there must be at least one."""
        names = [column.name for column in fields(cls)]
        return cls(**{name: np.concatenate([getattr(table, name) for table in tables]) for name in names})

    @property
    def xy(self) -> np.ndarray:
        """The (n, 2) positions in level-0 pixels."""
        return np.column_stack([self.x, self.y])

    def __len__(self) -> int:
        return len(self.score)

    @overload
    def __getitem__(self, rows: int) -> Finding: ...

    @overload
    def __getitem__(self, rows: slice | np.ndarray) -> FindingTable: ...

    def __getitem__(self, rows: int | slice | np.ndarray) -> Finding | FindingTable:
        if isinstance(rows, slice | np.ndarray):
            return FindingTable(**{name: column[rows] for name, column in vars(self).items()})
        return Finding._make(getattr(self, name).item(rows) for name in Finding._fields)

    def __iter__(self) -> Iterator[Finding]:
        return map(Finding, *(getattr(self, name).tolist() for name in Finding._fields), strict=True)

    def __contains__(self, finding: object) -> bool:
        return bool(self._find_rows(finding))

    def index(self, finding: object, start: int = 0, stop: int | None = None) -> int:
        """Return the first row from ``start`` to ``stop`` that equals ``finding``, or raise `ValueError`."""
        for row in self._find_rows(finding):
            if row in range(len(self))[start:stop]:
                return row
        raise ValueError(f"{finding} is not in the table")

    def select_highest(self, max_count: int | None = None) -> FindingTable:
        """Return at most ``max_count`` rows by descending score. Ties are ordered by y and then x."""
        return self[np.lexsort((self.x, self.y, -self.score))[:max_count]]

    def to_data_frame(self) -> pd.DataFrame:
        """Return a copy of the columns x, y, score, label and plane."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in Finding._fields}).astype({"label": "str"})

    def _find_rows(self, finding: object) -> list[int]:
        if not isinstance(finding, Finding):
            return []
        rows = np.flatnonzero((self.x == finding.x) & (self.y == finding.y)).tolist()
        return [row for row in rows if self[row] == finding]


def write_findings(path: Path, findings: Iterable[Finding], has_planes: bool) -> None:
    """Write ``findings`` to the CSV file ``path``. The column ``plane`` is written only if ``has_planes``."""
    # The labels are this module's constants, so nothing needs quoting.
    formats = {"x": "%.1f", "y": "%.1f", "score": "%.6f", "label": "%s"}
    if has_planes:
        formats["plane"] = "%d"
    line_format = ",".join(formats.values()) + "\r\n"
    column_count = len(formats)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(formats) + "\r\n")
        file.writelines(line_format % finding[:column_count] for finding in findings)


def read_findings(path: Path) -> Iterator[Finding]:
    """Yield the rows of the CSV file ``path`` lazily, in their stored order of descending score."""
    with path.open(encoding="utf-8", newline="") as file:
        for x, y, score, label, *plane in islice(filter(None, csv.reader(file)), 1, None):
            yield Finding(float(x), float(y), float(score), label, *map(int, plane))
