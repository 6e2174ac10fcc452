"""The ``report`` command."""

import sys
from pathlib import Path
from typing import Annotated

from napari_cervix.cli.arguments import OUT_FLAG, MppArgument, Switch, list_slide_arguments, open_slide_argument
from napari_cervix.cli.console import print_error
from napari_cervix.errors import CervixError
from napari_cervix.slide.scale_arguments import resolve_scale_arguments


def run_report_command(
    slides: list[Path],
    /,
    *,
    output_directory: Annotated[Path, OUT_FLAG],
    reader: str = "",
    deidentified: Switch = False,
    mpp: MppArgument = None,
) -> None:
    """Write each slide's case report as a PDF. The report of a slide that nobody has signed says so.

    Parameters
    ----------
    slides
        Slides, or directories of them.
    output_directory
        The directory for the reports. No file in it is replaced.
    reader
        Report this reader's interpretation, in place of the one signed last.
    deidentified
        Leave out the patient id, the slide's name, the reader's name, dates and all free text.
    """
    from napari_cervix.annotations.document import Document
    from napari_cervix.screening.sign_out.report_content import select_interpretation
    from napari_cervix.screening.sign_out.report_paths import find_report_path
    from napari_cervix.screening.sign_out.report_pdf import write_case_report

    scale = resolve_scale_arguments(slides, mpp)
    has_failed = False
    for slide_path in list_slide_arguments(slides):
        try:
            with open_slide_argument(slide_path, scale.mpp, fallback_mpp=scale.fallback_mpp) as slide:
                document = Document(slide)
                signed = select_interpretation(document, reader)
                if reader and signed is None:
                    raise CervixError(f"{slide_path} has no interpretation signed by {reader}.")
                path = find_report_path(output_directory, slide, signed, deidentified)
                write_case_report(path, document, signed, deidentified)
        except CervixError as error:
            print_error(error)
            has_failed = True
        else:
            print(f"{slide_path.name}: {signed.result.summary if signed else 'not signed'}. Report: {path}")
    if has_failed:
        sys.exit(1)
