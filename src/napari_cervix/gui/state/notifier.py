"""The channel through which state objects send messages to the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from psygnal import Signal


class Notifier:
    """Emits messages and errors as signals, which the window shows as notifications."""

    info_posted = Signal(str)
    error_raised = Signal(Exception)

    def show_info(self, message: str) -> None:
        self.info_posted.emit(message)

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Emit `error_raised` for an exception in the block, and suppress the exception."""
        try:
            yield
        except Exception as error:
            self.error_raised.emit(error)
