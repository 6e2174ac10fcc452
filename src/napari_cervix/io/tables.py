"""Writing CSV files, and reading tables as spreadsheets save them in any locale."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.table_files import (
    MAX_ROW_COUNT,
    MAX_TABLE_BYTES,
    SEPARATORS,
    NumberedLine,
    iter_delimited_lines,
    read_text,
    read_worksheets,
)

_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""Matches 1,234 and 1.234, in which the mark may be a decimal mark or a thousands separator."""
_FORMULA_PREFIXES = tuple("=+-@\t\r")


class TableRow(NamedTuple):
    line_number: int
    cells: dict[str, str]
    """By normalized column name."""
    headings: Sequence[str] = ()
    """As written in the file, in the order of ``cells``."""


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[TableRow]
    """Without empty rows."""
    separator: str
    """Empty for a workbook."""

    def parse_numbers(self, *column_names: str) -> list[list[float]]:
        """Return the values of ``column_names`` in each row. The other numbers decide whether 1,234 has decimals."""
        texts = [[_normalize_number(row.cells[name]) for name in column_names] for row in self.rows]
        decimal_marks = {_detect_decimal_mark(text) for row_texts in texts for text in row_texts} - {""}
        return [
            [self._parse_number(row.line_number, text, decimal_marks) for text in row_texts]
            for row, row_texts in zip(self.rows, texts, strict=True)
        ]

    def _parse_number(self, line_number: int, text: str, table_decimal_marks: set[str]) -> float:
        decimal_mark = _detect_decimal_mark(text)
        if match := _AMBIGUOUS_NUMBER.fullmatch(text):
            candidates = table_decimal_marks
            if not candidates and match[1] == "." and self.separator in (",", ""):
                candidates = {"."}
            if len(candidates) != 1:
                raise CervixError(
                    f"{self.path} has {text} on line {line_number}, where '{match[1]}' may be a thousands separator "
                    "or a decimal mark: save it without thousands separators, with two decimals."
                )
            (decimal_mark,) = candidates
        integer_part = text
        fraction_part = ""
        if decimal_mark:
            integer_part, _, fraction_part = text.partition(decimal_mark)
        if re.fullmatch(r"[-+]?\d{1,3}([.,]\d{3})+", integer_part):
            integer_part = re.sub("[.,]", "", integer_part)
        with suppress(ValueError):
            number = float(f"{integer_part}.{fraction_part}" if fraction_part else integer_part)
            if math.isfinite(number):
                return number
        raise CervixError(f"{self.path} has a missing or wrong number on line {line_number}.")


def _normalize_number(text: str) -> str:
    """Remove the spaces and apostrophes that group digits, and replace a Unicode minus sign."""
    return re.sub(r"[\s'’]", "", text).replace("−", "-")


def _detect_decimal_mark(text: str) -> str:
    """Return the decimal mark that the number ``text`` implies, or "" if it is ambiguous."""
    marks = re.findall("[.,]", text)
    if not marks or _AMBIGUOUS_NUMBER.fullmatch(text):
        return ""
    if marks.count(marks[-1]) == 1:
        return marks[-1]
    # A repeated mark is the thousands separator.
    return "." if marks[-1] == "," else ","


def read_table(path: Path, required_columns: Collection[str], column_aliases: Mapping[str, str] | None = None) -> Table:
    """Read the rows of ``path`` below the first line that has all ``required_columns``, from every such worksheet.

    Column names are normalized to lower case with underscores. ``column_aliases`` maps other names to those.
    """
    required_names = set(required_columns)
    aliases = column_aliases or {}
    with translate_os_errors(path, "read"):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise CervixError(f"{path} is larger than 256 MiB, the limit for a table.")
        if path.suffix.lower() == ".xlsx":
            worksheets = [
                _extract_rows(path, lines, required_names, aliases, allow_ragged=True)
                for lines in read_worksheets(path)
            ]
            if any(rows is not None for rows in worksheets):
                return Table(path, [row for rows in worksheets for row in rows or []], "")
        else:
            text = read_text(path)
            for separator in SEPARATORS:
                lines = iter_delimited_lines(path, text, separator)
                rows = _extract_rows(path, lines, required_names, aliases, allow_ragged=False)
                if rows is not None:
                    return Table(path, rows, separator)
    raise CervixError(f"{path} has no line with the headings {', '.join(required_columns)}.")


def _extract_rows(
    path: Path, lines: Iterable[NumberedLine], required_names: set[str], aliases: Mapping[str, str], allow_ragged: bool
) -> list[TableRow] | None:
    """Return the rows below the header line, or None if no line has the ``required_names``."""
    column_names: list[str] = []
    header_cells: list[str] = []
    rows = []
    for line_number, raw_cells in lines:
        if line_number > MAX_ROW_COUNT:
            raise CervixError(f"{path} has over {MAX_ROW_COUNT:,} lines, the limit for a table.")
        cells = [cell.strip() for cell in raw_cells]
        if not column_names:
            column_names = _parse_header(path, cells, required_names, aliases)
            header_cells = cells
        elif any(cells) and cells != header_cells:
            if not allow_ragged and (any(header_cells[len(cells) :]) or any(cells[len(column_names) :])):
                raise CervixError(f"{path} has more or fewer cells than headings on line {line_number}.")
            padded_cells = cells + [""] * len(column_names)
            rows.append(TableRow(line_number, dict(zip(column_names, padded_cells, strict=False)), header_cells))
    return rows if column_names else None


def _parse_header(path: Path, cells: list[str], required_names: set[str], aliases: Mapping[str, str]) -> list[str]:
    """Return the normalized column names of ``cells``, or an empty list if one of ``required_names`` is missing."""
    names = ["_".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in cells]
    names = [name if aliases.get(name) in names else aliases.get(name, name) for name in names]
    if not required_names <= set(names):
        return []
    for name in {*required_names, *aliases.values()}:
        if names.count(name) > 1:
            raise CervixError(f"{path} has two columns that may be the {name}: rename or remove one.")
    return list(rename_duplicates(names))


def rename_duplicates(names: Iterable[str]) -> Iterator[str]:
    """Yield each of ``names``, with " (2)", " (3)" and so on appended to its repetitions."""
    counts = Counter[str]()
    for name in names:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name} ({counts[name]})"


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8") -> None:
    """Write ``header`` and ``rows`` to ``path``, with text that resembles a formula escaped."""
    with open_csv_writer(path, header, encoding) as write_row:
        for row in rows:
            write_row(row)


@contextmanager
def open_csv_writer(
    path: Path, header: Sequence[str], encoding: str = "utf-8"
) -> Iterator[Callable[[Iterable[object]], object]]:
    """Write ``header`` to ``path``, and yield a function that appends one row as `write_csv` does."""
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_escape_formula, header))
        yield lambda row: writer.writerow(map(_escape_formula, row))


def _escape_formula(value: object) -> object:
    """A spreadsheet would execute text that starts like a formula."""
    if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES):
        return f"'{value}"
    return value


def unescape_formula(cell: str) -> str:
    """Return ``cell`` without the apostrophe that `write_csv` adds to text that resembles a formula."""
    if cell.startswith("'") and cell[1:].startswith(_FORMULA_PREFIXES):
        return cell[1:]
    return cell
