"""A job is a generator that yields progress and returns a result. These functions run and wrap jobs."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Progress:
    """The state of a job: ``done`` of ``total`` steps, where a ``total`` of 0 is unknown, and a ``partial`` result."""

    message: str
    done: int = 0
    total: int = 0
    partial: Any = None


type Job[R] = Generator[Progress, None, R]


class Cancelled(Exception):
    """Thrown into a job at a yield. A job with a useful partial result catches it, saves and returns."""


def run_to_completion[R](job: Job[R], on_progress: Callable[[Progress], object] | None = None) -> R:
    """Run ``job``, pass each `Progress` to ``on_progress``, and return the job's result."""
    while True:
        try:
            progress = next(job)
        except StopIteration as stop:
            return stop.value
        if on_progress is not None:
            on_progress(progress)


def wrap_as_job[R](message: str, function: Callable[[], R]) -> Job[R]:
    """Report ``message``, then call ``function``, which reports no progress of its own."""
    yield Progress(message)
    return function()


def make_cancellable[R](job: Job[R], is_cancelled: Callable[[], bool]) -> Job[R]:
    """Run ``job``, and throw `Cancelled` into it at every yield at which ``is_cancelled`` returns true."""
    try:
        progress = next(job)
        while True:
            yield progress
            progress = job.throw(Cancelled()) if is_cancelled() else next(job)
    except StopIteration as stop:
        return stop.value
    finally:
        job.close()


def run_uninterrupted[R](job: Job[R]) -> Job[R]:
    """Run ``job`` and ignore cancellation, for the final steps that save a result."""
    while True:
        try:
            progress = next(job)
        except StopIteration as stop:
            return stop.value
        with suppress(Cancelled):
            yield progress


def prefix_progress[R](prefix: str, job: Job[R]) -> Job[R]:
    """Run ``job`` with ``prefix``, unless it is empty, before each progress message."""

    def add_prefix(progress: Progress) -> Progress:
        if not prefix:
            return progress
        return replace(progress, message=f"{prefix}: {progress.message}")

    return map_progress(job, add_prefix)


def map_progress[R](job: Job[R], transform: Callable[[Progress], Progress]) -> Job[R]:
    """Run ``job`` and yield ``transform`` of each `Progress`. Cancellation is forwarded to ``job``."""
    try:
        progress = next(job)
        while True:
            try:
                yield transform(progress)
            except Cancelled as cancellation:
                progress = job.throw(cancellation)
            else:
                progress = next(job)
    except StopIteration as stop:
        return stop.value
    finally:
        job.close()
