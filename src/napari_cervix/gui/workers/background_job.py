"""The worker-thread side of a job that the window runs."""

import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from napari_cervix.jobs.job import Job, make_cancellable

MIN_UPDATE_INTERVAL_S = 0.1
WORKER_NICENESS = 8


@dataclass(frozen=True)
class JobFailure:
    """A job's exception as a return value. superqt's worker emits no signal for a raised `RuntimeError`."""

    error: BaseException


def run_background_job[R](job: Job[R], cancel_event: threading.Event) -> Job[R | JobFailure]:
    """Run ``job`` at low priority until it ends or ``cancel_event`` is set, and throttle its progress.

    A new message is always yielded, and the latest partial result of the skipped updates is never dropped.
    """
    _lower_thread_priority()
    updates = make_cancellable(job, cancel_event.is_set)
    last_message = ""
    next_update_time = 0.0
    partial_result = None
    while True:
        try:
            progress = next(updates)
        except StopIteration as stop:
            return stop.value
        except BaseException as error:
            return JobFailure(error)
        if progress.partial is not None:
            partial_result = progress.partial
        if progress.message != last_message or time.monotonic() >= next_update_time:
            yield replace(progress, partial=partial_result)
            last_message = progress.message
            next_update_time = time.monotonic() + MIN_UPDATE_INTERVAL_S
            partial_result = None


def _lower_thread_priority() -> None:
    """Give the UI thread priority over this thread and over the threads that it starts, which inherit its niceness."""
    if sys.platform == "linux":
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), WORKER_NICENESS)
