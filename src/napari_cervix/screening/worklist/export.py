"""Writing the worklist as CSV or xlsx."""

from collections.abc import Sequence
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.paths import find_unique_path
from napari_cervix.io.tables import write_csv
from napari_cervix.io.workbooks import write_xlsx
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.screening.worklist.columns import Column
from napari_cervix.screening.worklist.entries import WorklistEntry

FORMAT_NAMES = {".xlsx": "Excel workbook", ".csv": "CSV"}


def validate_export_path(path: Path) -> None:
    if path.suffix.lower() not in FORMAT_NAMES or path.is_dir():
        raise CervixError(f"{path} cannot hold the worklist: expected a file name that ends in .xlsx or .csv.")


def export_worklist(path: Path, entries: Sequence[WorklistEntry], columns: Sequence[Column]) -> Job[Path]:
    """Write ``columns`` of ``entries`` to ``path`` or, if that exists, to a numbered sibling. Return the path."""
    validate_export_path(path)
    yield Progress("Exporting")
    header = [column.title for column in columns]
    rows = [[column.get_value(entry) for column in columns] for entry in entries]
    output_path = find_unique_path(path)
    with write_atomically(output_path) as temporary_path:
        if path.suffix.lower() == ".xlsx":
            write_xlsx(temporary_path, "Worklist", header, rows)
        else:
            # Without a byte order mark, Excel decodes a CSV with the local code page.
            write_csv(temporary_path, header, rows, encoding="utf-8-sig")
    return output_path
