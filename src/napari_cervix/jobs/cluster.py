"""Running one job for each slide of a batch: in this process, on a local dask cluster, or on a remote one."""

import copy
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_cervix.errors import CervixError
from napari_cervix.io.diagnostics import log_unexpected_error
from napari_cervix.jobs.job import Cancelled, Job, Progress, prefix_progress, run_to_completion
from napari_cervix.jobs.threads import CPU_COUNT, CPU_COUNT_VARIABLE
from napari_cervix.options import Options, define_option

CPUS_PER_WORKER = 4
"""One slide keeps about this many busy. With more, the steps that hold the GIL determine its time."""
MIN_SLIDES_PER_WORKER = 4
"""Starting the workers takes as long as one or two slides."""
CONNECT_TIMEOUT_S = 10
POLL_INTERVAL_S = 0.05

logger = logging.getLogger(__name__)
_worker_lock = threading.Lock()

type SlideTask[R] = tuple[Path, Callable[[], Job[R]]]
"""A slide's path, and a picklable function that creates its job."""
type Outcome[R] = R | CervixError


@dataclass(frozen=True)
class Cluster(Options):
    scheduler_address: str = define_option(
        "",
        "Scheduler",
        "The address of a dask scheduler whose workers see the same directories.",
        public_name="scheduler",
    )
    worker_count: int = define_option(
        0,
        "Workers",
        "Processes on this computer; 0 takes one for every four cores.",
        (0, 256),
        public_name="workers",
        zero_is_automatic=True,
    )


class BatchRunner:
    """Runs slide tasks, of which a failure stops no other. The cluster starts on demand, and `close` stops it."""

    def __init__(self, cluster: Cluster, slide_count: int) -> None:
        automatic_count = min(CPU_COUNT // CPUS_PER_WORKER, slide_count // MIN_SLIDES_PER_WORKER)
        self._worker_count = min(slide_count, cluster.worker_count or automatic_count)
        self._scheduler_address = cluster.scheduler_address
        self._exit_stack = ExitStack()
        self._client: Any = None

    @classmethod
    def create_in_process(cls) -> BatchRunner:
        """Return a runner that never starts a cluster."""
        return cls(Cluster(worker_count=1), slide_count=1)

    def run_tasks[R](
        self,
        tasks: Sequence[SlideTask[R]],
        on_outcome: Callable[[int, Outcome[R]], object],
        requires_local_execution: Callable[[Path], bool],
    ) -> Job[None]:
        """Run ``tasks``, and call ``on_outcome`` with the index and outcome of each as it ends.

        A slide for which ``requires_local_execution`` is true is not sent to a remote cluster.
        """
        worker_indices = []
        if self._scheduler_address:
            worker_indices = [index for index, (path, _) in enumerate(tasks) if not requires_local_execution(path)]
        elif self._worker_count > 1:
            worker_indices = list(range(len(tasks)))
        if worker_indices:
            yield Progress("Starting the workers")
            if self._client is None:
                connection = _connect_client(self._scheduler_address, self._worker_count)
                self._client = self._exit_stack.enter_context(connection)
            yield from _run_on_workers(
                self._client,
                [tasks[index] for index in worker_indices],
                lambda position, outcome: on_outcome(worker_indices[position], outcome),
            )
        for index in sorted(set(range(len(tasks))) - set(worker_indices)):
            prefix = f"Slide {index + 1} of {len(tasks)}" if len(tasks) > 1 else ""
            outcome = yield from prefix_progress(prefix, _capture_outcome(*tasks[index]))
            on_outcome(index, outcome)
            # A cancelled job may save its work and return normally, so the batch needs its own cancellation point.
            if index + 1 < len(tasks):
                yield Progress(f"{prefix} is done", 1, 1)

    def close(self) -> None:
        """Disconnect from the cluster, and stop it if it is local."""
        self._exit_stack.close()


def _capture_outcome[R](slide_path: Path, create_job: Callable[[], Job[R]]) -> Job[Outcome[R]]:
    try:
        return (yield from create_job())
    except CervixError as error:
        logger.debug("%s failed", slide_path, exc_info=True)
        # The copy has the same type but no traceback, whose frames would keep the slide's pixels in memory.
        return copy.copy(error)
    except Cancelled:
        raise
    except Exception as error:
        return CervixError(f"{slide_path} failed unexpectedly. {log_unexpected_error(error)}")


def _run_worker_task[R](slide_path: Path, create_job: Callable[[], Job[R]]) -> Outcome[R]:
    """A job uses all of its worker's CPUs, so a second concurrent job would only double the memory."""
    with _worker_lock:
        return run_to_completion(_capture_outcome(slide_path, create_job))


@contextmanager
def _connect_client(scheduler_address: str, worker_count: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        try:
            cluster = scheduler_address or stack.enter_context(
                LocalCluster(
                    n_workers=worker_count,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    memory_limit=None,
                    silence_logs=logging.CRITICAL,
                    env={CPU_COUNT_VARIABLE: str(max(1, CPU_COUNT // worker_count))},
                )
            )
            client = stack.enter_context(Client(cluster, timeout=CONNECT_TIMEOUT_S, set_as_default=False))
        except (OSError, ValueError, RuntimeError) as error:
            location = scheduler_address or "this computer"
            raise CervixError(f"No dask scheduler responds at {location}: {error}.") from error
        yield client


def _run_on_workers[R](
    client: Any, tasks: Sequence[SlideTask[R]], on_outcome: Callable[[int, Outcome[R]], object]
) -> Job[None]:
    """Submit at most one task per worker, because dask attributes a worker's death to every task that it held."""
    index_by_future: dict[Any, int] = {}
    submitted_count = 0
    while index_by_future or submitted_count < len(tasks):
        try:
            worker_count = len(client.nthreads())
        except (OSError, RuntimeError, AttributeError) as error:
            raise CervixError("The dask scheduler no longer responds: run this again to resume.") from error
        while submitted_count < len(tasks) and len(index_by_future) < worker_count:
            future = client.submit(_run_worker_task, *tasks[submitted_count], pure=False)
            index_by_future[future] = submitted_count
            submitted_count += 1
        message = "Slides on the workers" if worker_count else "Waiting for a worker"
        yield Progress(message, submitted_count - len(index_by_future), len(tasks))
        time.sleep(POLL_INTERVAL_S)
        for future in [future for future in index_by_future if future.done()]:
            index = index_by_future.pop(future)
            slide_path, _ = tasks[index]
            on_outcome(index, _get_outcome(future, slide_path))


def _get_outcome(future: Any, slide_path: Path) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return CervixError(f"{slide_path} failed: it crashed every worker that processed it.")
    except Exception as error:
        return CervixError(f"{slide_path} failed: {error}.")
