"""Terminal output, progress bars and Ctrl+C."""

import signal
import sys
import threading

from napari_cervix.cli.hints import format_error
from napari_cervix.jobs.job import Job, Progress, make_cancellable, run_to_completion

interrupt_event = threading.Event()
"""Set when the last job was cancelled with Ctrl+C, even if it then saved its work and returned."""


def print_error(error: object) -> None:
    """Print ``error``, an exception or a message, to stderr as one line."""
    message = format_error(error) if isinstance(error, Exception) else str(error)
    print(" ".join(message.splitlines()), file=sys.stderr)


def print_warning(message: str) -> None:
    """Print ``message`` to stderr, unless it is empty."""
    if message:
        print_error(f"Warning: {message}")


def run_with_progress[R](job: Job[R]) -> R:
    """Run ``job`` under a progress bar. Ctrl+C cancels it, so that it saves what it can; a second one aborts."""
    from rich import progress

    progress_bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        transient=True,
        disable=not sys.stdout.isatty(),
    )
    task_id = progress_bar.add_task("", total=None)
    printed_messages: set[str] = set()

    def show_progress(step: Progress) -> None:
        progress_bar.update(task_id, description=step.message, completed=step.done, total=step.total or 1)
        if step.message not in printed_messages and (progress_bar.disable or not step.total):
            printed_messages.add(step.message)
            print(step.message, flush=True)

    interrupt_event.clear()
    previous_handler = signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        with progress_bar:
            return run_to_completion(make_cancellable(job, interrupt_event.is_set), show_progress)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _handle_interrupt(*_: object) -> None:
    interrupt_event.set()
    signal.signal(signal.SIGINT, signal.default_int_handler)
