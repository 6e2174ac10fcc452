"""A window for the benchmarks, with its own settings, and timing of its event loop."""

import gc
import os
import tempfile
import time
from itertools import pairwise
from typing import NamedTuple

from qtpy.QtCore import QEventLoop, Qt, QTimer

from napari_cervix.gui.plugin.launch import open_window

TICK_INTERVAL_MS = 5
REDRAW_SECONDS = 0.3
"""After a job, stalls are measured for this much longer, while its result is drawn."""


class LoopTiming(NamedTuple):
    seconds: float
    max_stall_seconds: float


def open_benchmark_window():
    """Return the viewer and the workbench of a new 1,366 x 768 px window."""
    os.environ["XDG_DATA_HOME"] = tempfile.mkdtemp()
    viewer, workbench = open_window()
    workbench.window().resize(1366, 768)
    # As the view command does.
    gc.freeze()
    run_event_loop(1)
    return viewer, workbench


def wait_until(predicate):
    """Run the event loop until ``predicate`` is true, and return a `LoopTiming`."""
    event_loop = QEventLoop()
    tick_times = [time.perf_counter()]

    def record_tick():
        tick_times.append(time.perf_counter())
        if predicate():
            event_loop.quit()

    timer = QTimer(interval=TICK_INTERVAL_MS, timeout=record_tick, timerType=Qt.TimerType.PreciseTimer)
    timer.start()
    event_loop.exec()
    timer.stop()
    return LoopTiming(tick_times[-1] - tick_times[0], max(end - start for start, end in pairwise(tick_times)))


def run_event_loop(seconds):
    """Run the event loop for ``seconds``, and return its longest stall in seconds."""
    deadline = time.perf_counter() + seconds
    return wait_until(lambda: time.perf_counter() > deadline).max_stall_seconds


def time_job(button, job_panel):
    """Return the `LoopTiming` from a click on ``button`` until ``job_panel`` shows the result."""
    is_clicked = False

    def click_button():
        nonlocal is_clicked
        button.click()
        is_clicked = True

    QTimer.singleShot(0, click_button)
    timing = wait_until(lambda: is_clicked and not job_panel.is_busy)
    return LoopTiming(timing.seconds, max(timing.max_stall_seconds, run_event_loop(REDRAW_SECONDS)))
