"""Writing Excel workbooks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

COLUMN_WIDTH = 18
"""In characters."""


def write_xlsx(path: Path, title: str, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    """Write ``header`` and ``rows`` to the worksheet ``title``. A string is stored as text, never as a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles.numbers import FORMAT_TEXT
    from openpyxl.utils import get_column_letter

    workbook = Workbook(write_only=True)
    worksheet = workbook.create_sheet(title)
    worksheet.freeze_panes = "A2"
    for column_number in range(1, len(header) + 1):
        worksheet.column_dimensions[get_column_letter(column_number)].width = COLUMN_WIDTH

    def create_cell(value: str | float | None) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(worksheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value))
        # openpyxl infers a formula from a leading "=", and an error value from text such as "#N/A".
        cell.data_type = "s"
        cell.number_format = FORMAT_TEXT
        return cell

    for row in (header, *rows):
        worksheet.append([create_cell(value) for value in row])
    workbook.save(path)
