import pickle
from functools import partial

import pytest
from PIL import Image

from napari_cervix.jobs.cluster import BatchRunner
from napari_cervix.jobs.job import run_to_completion, wrap_as_job
from napari_cervix.slide.errors import MissingScaleError
from napari_cervix.slide.slide import Slide


@pytest.fixture
def outcomes(tmp_path):
    """Of a batch in which the first slide has no scale, and the second has one."""
    path = tmp_path / "field.png"
    Image.new("RGB", (8, 8)).save(path)
    tasks = [(path, partial(wrap_as_job, "Reading", Slide(path, mpp).require_mpp)) for mpp in (None, 0.5)]
    outcomes_by_index = {}
    run_to_completion(BatchRunner.create_in_process().run_tasks(tasks, outcomes_by_index.__setitem__, lambda _: True))
    return outcomes_by_index


def test_failure_does_not_stop_the_batch(outcomes):
    assert outcomes[1] == 0.5


def test_pickled_failure_retains_its_type_and_message(outcomes):
    error = pickle.loads(pickle.dumps(outcomes[0]))
    assert type(error) is MissingScaleError
    assert "field.png states no scale" in str(error)
