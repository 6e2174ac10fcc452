"""Running a command in a shared fixture, and reading the files of an evaluation."""

import io
import json
import shutil
from contextlib import redirect_stdout

from napari_cervix.cli import main


def run_command(*arguments):
    """Run a command that must succeed, and return its stdout. Unlike ``run_cli``, it works in any fixture scope."""
    with redirect_stdout(io.StringIO()) as output:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit_request:
            assert not exit_request.code
    return output.getvalue()


def read_metrics(directory):
    """Return the content of ``metrics.json`` in ``directory``, with its stored keys."""
    return json.loads((directory / "metrics.json").read_bytes())


def read_report(directory):
    return (directory / "report.html").read_text()


def read_first_report_warning(directory):
    """Return the warning that directly follows the title of the report in ``directory``."""
    _, body = read_report(directory).split("</h1>")
    opening_tag = '<p class="warning">'
    assert body.strip().startswith(opening_tag)
    return body.strip().removeprefix(opening_tag).split("</p>")[0]


def copy_with_threshold(model, directory, threshold):
    """Copy ``model`` to ``directory``, with ``threshold`` in its card."""
    shutil.copytree(model.directory, directory)
    card = json.loads((directory / "model.json").read_bytes())
    (directory / "model.json").write_text(json.dumps(card | {"threshold": threshold}))
    return directory
