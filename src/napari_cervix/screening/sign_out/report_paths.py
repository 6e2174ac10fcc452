"""The names of case reports."""

from pathlib import Path

from napari_cervix.annotations.interpretation import Interpretation
from napari_cervix.io.paths import find_unique_path
from napari_cervix.slide.slide import Slide

REPORTS_DIRECTORY_NAME = "reports"


def get_report_stem(slide: Slide, signed: Interpretation | None, is_deidentified: bool = False) -> str:
    """Return the file name, without a suffix, of the report of ``signed``. A de-identified one has the slide's id."""
    slide_name = slide.id if is_deidentified else slide.path.stem
    return f"{slide_name}-report" if signed else f"{slide_name}-report-unsigned"


def find_report_path(directory: Path, slide: Slide, signed: Interpretation | None, is_deidentified: bool) -> Path:
    """Return an unused path in ``directory``, so that a report never replaces one that was issued."""
    return find_unique_path(directory / f"{get_report_stem(slide, signed, is_deidentified)}.pdf")


def find_stored_report_path(slide: Slide, signed: Interpretation | None) -> Path:
    """Return an unused path for the report of ``signed`` in the work directory of ``slide``."""
    directory = slide.work_directory.ensure_writable() / REPORTS_DIRECTORY_NAME
    return find_report_path(directory, slide, signed, is_deidentified=False)
