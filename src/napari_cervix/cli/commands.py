"""The command table, and the entry point that turns errors into exit statuses."""

import io
import logging
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from napari_cervix.cli import (
    annotations,
    cases,
    cells,
    demo,
    evaluate,
    info,
    ink,
    launcher,
    patches,
    report,
    screen,
    train,
    view,
    worklist,
)
from napari_cervix.cli.console import print_error
from napari_cervix.errors import CervixError
from napari_cervix.io.diagnostics import log_to_stderr, log_unexpected_error
from napari_cervix.io.records import get_package_versions
from napari_cervix.jobs.job import Cancelled

VERBOSE_FLAG = "--verbose"
BAD_INPUT_STATUS = 1
USAGE_ERROR_STATUS = 2
UNEXPECTED_ERROR_STATUS = 70
"""EX_SOFTWARE of sysexits.h, which distinguishes a bug from bad input."""
INTERRUPTED_STATUS = 130

app = App(
    name="napari-cervix",
    help="View, annotate, train on and screen Pap slides. For research use.",
    version=lambda: get_package_versions()["napari-cervix"],
    default_parameter=Parameter(negative_iterable=()),
    help_epilogue=f"With any command, {VERBOSE_FLAG} prints the traceback of each error.",
    help_format="plaintext",
    result_action="return_value",
)
app.command(demo.run_demo_command, name="demo")
app.command(view.run_view_command, name="view")
app.command(launcher.run_launcher_command, name="launcher")
app.command(info.run_info_command, name="info")
app.command(ink.run_ink_command, name="ink")
app.command(screen.run_screen_command, name="screen")
app.command(report.run_report_command, name="report")
app.command(cells.run_cells_command, name="cells")
app.command(annotations.app)
app.command(cases.run_cases_command, name="cases")
app.command(worklist.run_worklist_command, name="worklist")
app.command(worklist.run_validate_command, name="validate")
app.command(patches.run_patches_command, name="patches")
app.command(train.run_train_command, name="train")
app.command(evaluate.run_evaluate_command, name="evaluate")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in ``arguments``, by default those of this process, and exit non-zero if it fails."""
    # tifffile logs each anomaly of a corrupt file, which would hide the one-line error about it.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    with log_to_stderr(verbose=VERBOSE_FLAG in tokens):
        _run_command([token for token in tokens if token != VERBOSE_FLAG])


def _run_command(tokens: list[str]) -> None:
    try:
        app(tokens, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        error.verbose = False
        print_error(error)
        sys.exit(USAGE_ERROR_STATUS)
    except CervixError as error:
        logging.getLogger(__name__).debug("The command failed", exc_info=True)
        print_error(error)
        sys.exit(BAD_INPUT_STATUS)
    except Cancelled, KeyboardInterrupt:
        print_error("Cancelled.")
        sys.exit(INTERRUPTED_STATUS)
    except Exception as error:
        print_error(log_unexpected_error(error))
        sys.exit(UNEXPECTED_ERROR_STATUS)
