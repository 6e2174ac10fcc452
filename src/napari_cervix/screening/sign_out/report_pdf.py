"""The layout of a case report: page 1 stands alone, and the model's details follow."""

import io
import math
from pathlib import Path
from typing import cast

import numpy as np
import simplejpeg
from fpdf import XPos, YPos

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import Interpretation
from napari_cervix.io.html import JPEG_QUALITY
from napari_cervix.io.pdf import FONT_FAMILY, UnicodePdf, write_pdf
from napari_cervix.screening.sign_out.report_content import (
    CELL_IMAGE_MPP,
    CELL_IMAGE_SIZE_PX,
    CellImage,
    ReportContent,
    Row,
    build_report_content,
)

MARGIN_MM = 16
HEADING_WIDTH_MM = 34
LINE_HEIGHT_MM = 4.8
ROW_GAP_MM = 0.6
SECTION_TITLE_HEIGHT_MM = 10
CELL_GAP_MM = 3
TICK_LENGTH_MM = 3
TICK_WIDTH_MM = 0.7
CELL_CAPTION_HEIGHT_MM = 6
MAX_OVERVIEW_HEIGHT_MM = 110
TEXT_COLOR = (28, 35, 48)
MUTED_COLOR = (85, 85, 102)
RULE_COLOR = (190, 195, 205)
NOTICE_COLOR = (255, 244, 214)
TEXT_SIZE_PT = 9.5
SMALL_SIZE_PT = 8


def write_case_report(
    path: Path, document: Document, signed: Interpretation | None, is_deidentified: bool = False
) -> Path:
    """Write the PDF report of ``signed``, or the unsigned one of ``document`` if that is None. Return ``path``."""
    content = build_report_content(document, signed, is_deidentified)
    with write_pdf(path) as pdf:
        pdf.set_title(content.title)
        pdf.set_margins(MARGIN_MM, MARGIN_MM)
        pdf.set_auto_page_break(True, MARGIN_MM)
        pdf.set_draw_color(*RULE_COLOR)
        pdf.c_margin = 0
        _draw_first_page(pdf, content)
        if content.model_rows or content.version_rows:
            _draw_details_page(pdf, content)
    return path


def _draw_first_page(pdf: UnicodePdf, content: ReportContent) -> None:
    pdf.add_page()
    _draw_text(pdf, content.title, size_pt=16, style="B", line_height_mm=9)
    for notice in content.notices:
        _draw_notice(pdf, notice)
    _draw_rows(pdf, content.case_rows)
    _draw_section_title(pdf, "Result (The Bethesda System, 2014)")
    _draw_rows(pdf, content.result_rows)
    if content.cells:
        size_um = round(CELL_IMAGE_MPP * CELL_IMAGE_SIZE_PX)
        _draw_section_title(pdf, f"The reader's cells (each where the ticks point, in an image {size_um} µm across)")
        _draw_cells(pdf, content.cells, pdf.page_break_trigger - pdf.y - _measure_review_height(pdf, content))
    _draw_review(pdf, content)


def _draw_review(pdf: UnicodePdf, content: ReportContent) -> None:
    _draw_section_title(pdf, "Review")
    _draw_rows(pdf, content.review_rows)
    pdf.ln(2)
    _draw_text(pdf, content.statement, SMALL_SIZE_PT, color=MUTED_COLOR, line_height_mm=4)


def _measure_review_height(pdf: UnicodePdf, content: ReportContent) -> float:
    """Return an upper bound, in mm, of the height that `_draw_review` takes."""
    _set_style(pdf, TEXT_SIZE_PT, "B", TEXT_COLOR)
    line_count = 0
    for text in (*(row.text for row in content.review_rows), content.statement):
        lines = pdf.multi_cell(pdf.epw - HEADING_WIDTH_MM, text=pdf.prepare_text(text), dry_run=True, output="LINES")
        line_count += len(cast(list[str], lines))
    return SECTION_TITLE_HEIGHT_MM + line_count * (LINE_HEIGHT_MM + ROW_GAP_MM)


def _draw_details_page(pdf: UnicodePdf, content: ReportContent) -> None:
    pdf.add_page()
    _draw_text(pdf, f"{content.title}: details", size_pt=13, style="B", line_height_mm=8)
    _draw_rows(pdf, content.case_rows)
    if content.version_rows:
        _draw_section_title(pdf, "This reader's other versions")
        _draw_rows(pdf, content.version_rows)
    if content.model_rows:
        _draw_section_title(pdf, "Automated screening")
        _draw_rows(pdf, content.model_rows)
    if content.overview is not None:
        height_px, width_px, _ = content.overview.shape
        height_mm = min(MAX_OVERVIEW_HEIGHT_MM, pdf.epw * height_px / width_px)
        pdf.ln(3)
        pdf.image(_encode_jpeg(content.overview), h=height_mm)
        _draw_text(pdf, "The slide with its heatmap.", SMALL_SIZE_PT, color=MUTED_COLOR)


def _draw_cells(pdf: UnicodePdf, cells: list[CellImage], available_height_mm: float) -> None:
    """Draw ``cells`` in rows of three if those fit in ``available_height_mm``, and otherwise in one row."""

    def compute_size_mm(column_count: int) -> float:
        return (pdf.epw - (column_count - 1) * CELL_GAP_MM) / column_count

    column_count = 3
    row_count = math.ceil(len(cells) / column_count)
    size_mm = min(compute_size_mm(column_count), available_height_mm / row_count - CELL_CAPTION_HEIGHT_MM - 1)
    if size_mm < compute_size_mm(2 * column_count):
        column_count *= 2
        size_mm = compute_size_mm(column_count)
    for start_index in range(0, len(cells), column_count):
        if pdf.will_page_break(size_mm + CELL_CAPTION_HEIGHT_MM):
            pdf.add_page()
        top = pdf.y
        for column, cell in enumerate(cells[start_index : start_index + column_count]):
            left = MARGIN_MM + column * (size_mm + CELL_GAP_MM)
            pdf.image(_encode_jpeg(cell.rgb), left, top, size_mm, size_mm)
            _draw_center_ticks(pdf, left, top, size_mm)
            pdf.set_xy(left, top + size_mm)
            _set_style(pdf, SMALL_SIZE_PT, "B", TEXT_COLOR)
            with pdf.rect_clip(left, top + size_mm, size_mm, CELL_CAPTION_HEIGHT_MM):
                pdf.cell(size_mm, LINE_HEIGHT_MM, pdf.prepare_text(cell.caption))
        pdf.set_y(top + size_mm + CELL_CAPTION_HEIGHT_MM)


def _draw_center_ticks(pdf: UnicodePdf, left: float, top: float, size_mm: float) -> None:
    """Mark the middle of each edge of a square image, in black with a white border, so that no cell is covered."""
    middle_mm = (size_mm - TICK_WIDTH_MM) / 2
    with pdf.local_context(fill_color=(0, 0, 0), draw_color=(255, 255, 255)):
        for edge_mm in (0, size_mm - TICK_LENGTH_MM):
            pdf.rect(left + edge_mm, top + middle_mm, TICK_LENGTH_MM, TICK_WIDTH_MM, style="DF")
            pdf.rect(left + middle_mm, top + edge_mm, TICK_WIDTH_MM, TICK_LENGTH_MM, style="DF")


def _draw_rows(pdf: UnicodePdf, rows: list[Row]) -> None:
    for row in rows:
        _set_style(pdf, TEXT_SIZE_PT, "", MUTED_COLOR)
        pdf.cell(HEADING_WIDTH_MM, LINE_HEIGHT_MM, row.heading)
        _draw_text(pdf, row.text, style="B" if row.is_emphasized else "")
        pdf.ln(ROW_GAP_MM)


def _draw_notice(pdf: UnicodePdf, text: str) -> None:
    _set_style(pdf, TEXT_SIZE_PT, "B", TEXT_COLOR)
    pdf.set_fill_color(*NOTICE_COLOR)
    pdf.multi_cell(0, LINE_HEIGHT_MM, text, align="L", fill=True, padding=(1, 2), new_x=XPos.LMARGIN, new_y=YPos.NEXT)
    pdf.ln(1.5)


def _draw_section_title(pdf: UnicodePdf, title: str) -> None:
    pdf.ln(2)
    _set_style(pdf, 10.5, "B", TEXT_COLOR)
    pdf.cell(0, 6, title, border="B", new_x=XPos.LMARGIN, new_y=YPos.NEXT)
    pdf.ln(2)


def _draw_text(
    pdf: UnicodePdf,
    text: str,
    size_pt: float = TEXT_SIZE_PT,
    style: str = "",
    color: tuple[int, int, int] = TEXT_COLOR,
    line_height_mm: float = LINE_HEIGHT_MM,
) -> None:
    text = pdf.prepare_text(text)
    _set_style(pdf, size_pt, style, color)
    pdf.multi_cell(0, line_height_mm, text, align="L", new_x=XPos.LMARGIN, new_y=YPos.NEXT)


def _set_style(pdf: UnicodePdf, size_pt: float, style: str, color: tuple[int, int, int]) -> None:
    pdf.set_font(FONT_FAMILY, style, size_pt)
    pdf.set_text_color(*color)


def _encode_jpeg(rgb: np.ndarray) -> io.BytesIO:
    return io.BytesIO(simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality=JPEG_QUALITY))
