"""The interface through which state objects run tasks off the UI thread."""

from collections.abc import Callable
from typing import Protocol


class TaskRunner(Protocol):
    @property
    def is_busy(self) -> bool:
        """Whether a result is still to be delivered."""

    def submit_task[R](self, task: Callable[[], R], on_result: Callable[[R], object]) -> None:
        """Run ``task`` and pass its result to ``on_result`` on the UI thread. Discard any earlier task's result."""

    def cancel_pending_task(self) -> None:
        """Discard the result of the latest task."""
