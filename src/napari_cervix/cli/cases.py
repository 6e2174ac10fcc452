"""The ``cases`` command."""

from pathlib import Path

from napari_cervix.cli.arguments import Switch, list_slide_arguments
from napari_cervix.cli.console import run_with_progress


def run_cases_command(file: Path, slides: list[Path], /, *, apply: Switch = False) -> None:
    """Set patient ids, diagnoses and negative slides from a case list.

    Parameters
    ----------
    file
        A CSV or xlsx with the columns slide, patient and diagnosis.
    slides
        Slides, or directories of them.
    apply
        Make the changes. Without this, they are only shown.
    """
    from napari_cervix.annotations.case_list import apply_cases, format_case_counts, preview_cases

    cases = run_with_progress(preview_cases(file, list_slide_arguments(slides)))
    if apply:
        cases = run_with_progress(apply_cases(cases))
    for case in cases:
        print(case.slide_name, case.patient_id, case.diagnosis, case.effect, sep=" | ")
    print(format_case_counts(cases), "Saved." if apply else "Nothing was changed: add --apply.")
