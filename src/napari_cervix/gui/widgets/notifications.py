"""Reporting errors to the user as napari notifications."""

from collections.abc import Iterator
from contextlib import contextmanager

from napari.utils.notifications import show_error

from napari_cervix.errors import CervixError
from napari_cervix.gui.widgets.hints import format_error
from napari_cervix.io.diagnostics import log_unexpected_error


def report_error(error: BaseException) -> str:
    """Show ``error`` as a notification and return the message. Log the traceback unless it is a `CervixError`."""
    message = format_error(error) if isinstance(error, CervixError) else log_unexpected_error(error)
    show_error(message)
    return message


@contextmanager
def report_errors() -> Iterator[None]:
    """Show an exception in the block as a notification, without a traceback, and suppress it."""
    try:
        yield
    except Exception as error:
        report_error(error)
