"""Decoding delimited text and Excel workbooks into rows of strings."""

import codecs
import csv
import io
import locale
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

from napari_cervix.errors import CervixError

MAX_TABLE_BYTES = 2**28
MAX_ROW_COUNT = 2_000_000
MAX_COLUMN_COUNT = 1000
SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp932", "gbk", "cp949", "cp950", "cp874", *(f"cp{n}" for n in range(1250, 1259))]
"""Those that Excel writes, in any locale."""

type NumberedLine = tuple[int, list[str]]
"""A line number, from 1, and the line's cells."""


def read_text(path: Path) -> str:
    """Return the content of ``path`` in its detected encoding, or "" if no encoding fits."""
    from charset_normalizer import from_bytes

    # charset-normalizer can rank a short UTF-8 file as Korean, and Excel uses the local code page.
    preferred_encodings = "utf_8", codecs.lookup(locale.getencoding()).name
    matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1)
    if not matches:
        return ""
    return str(
        min(matches, key=lambda match: [name not in match.could_be_from_charset for name in preferred_encodings])
    )


def iter_delimited_lines(path: Path, text: str, separator: str) -> Iterator[NumberedLine]:
    """Yield the lines of ``text`` split at ``separator``. Errors name ``path``."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise CervixError(f"{path} is not a table: {error} on line {reader.line_num}.") from error


def read_worksheets(path: Path) -> list[list[NumberedLine]]:
    """Return the lines of each worksheet of the workbook ``path``, up to one line past `MAX_ROW_COUNT`."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_TABLE_BYTES:
                raise CervixError(f"{path} unpacks to over 256 MiB, the limit for a table.")
            worksheets = []
            for worksheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
                worksheet.reset_dimensions()
                rows = zip(range(1, MAX_ROW_COUNT + 2), worksheet.iter_rows(values_only=True), strict=False)
                worksheets.append([(line_number, _format_cells(row)) for line_number, row in rows if row])
    except CervixError:
        raise
    except Exception as error:
        # openpyxl propagates the errors of zipfile, of the XML parser and of each cell type.
        raise CervixError(f"{path} is not a complete Excel workbook, or has a password.") from error
    return worksheets


def _format_cells(values: tuple[object, ...]) -> list[str]:
    return ["" if value is None else str(value) for value in values[:MAX_COLUMN_COUNT]]
