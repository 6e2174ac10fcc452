from pathlib import Path
from unittest.mock import Mock

import pytest

from napari_cervix.jobs.cluster import BatchRunner
from napari_cervix.jobs.job import run_to_completion, wrap_as_job


@pytest.fixture
def log_path(user_data_directory):
    return user_data_directory / "napari-cervix.log"


@pytest.fixture
def open_reader(monkeypatch):
    """Makes opening any slide raise an error that the product does not expect."""
    mock = Mock(side_effect=ZeroDivisionError("injected fault"))
    monkeypatch.setattr("napari_cervix.slide.slide.open_reader", mock)
    return mock


def test_unexpected_error_is_one_line_that_names_the_log(run_cli, textured_slide_path, open_reader, log_path):
    status, _, stderr = run_cli("info", textured_slide_path)
    assert (status, stderr.count("\n")) == (70, 1)
    assert "ZeroDivisionError: injected fault" in stderr
    assert str(log_path) in stderr
    assert "Traceback" in log_path.read_text()


@pytest.mark.parametrize("flag_index", [0, 1, 2])
def test_verbose_prints_the_traceback(run_cli, textured_slide_path, open_reader, flag_index):
    arguments = ["info", textured_slide_path]
    arguments.insert(flag_index, "--verbose")
    assert "Traceback" in run_cli(*arguments)[2]


def test_verbose_prints_the_traceback_of_bad_input(run_cli, tmp_path):
    status, _, stderr = run_cli("info", tmp_path / "missing.ndpi", "--verbose")
    assert status == 1
    assert "Traceback" in stderr


@pytest.mark.parametrize("command", [[], ["screen"], ["annotations", "export"]])
def test_help_mentions_verbose(run_cli, command):
    assert "--verbose" in run_cli(*command, "--help")[1]


def test_log_size_is_bounded(run_cli, textured_slide_path, open_reader, log_path):
    open_reader.side_effect = ValueError("x" * 400_000)
    for _ in range(8):
        run_cli("info", textured_slide_path)
    assert 0 < sum(path.stat().st_size for path in log_path.parent.glob("*.log*")) <= 2_000_000


def test_unwritable_log_does_not_hide_the_error(run_cli, textured_slide_path, open_reader, log_path):
    log_path.mkdir(parents=True)
    stderr = run_cli("info", textured_slide_path)[2]
    assert "injected fault" in stderr
    assert f"could not be written to {log_path}" in stderr


def test_unexpected_error_in_a_batch_is_logged(log_path):
    outcomes = {}
    task = Path("a.ndpi"), lambda: wrap_as_job("Dividing", lambda: 1 / 0)
    run_to_completion(BatchRunner.create_in_process().run_tasks([task], outcomes.__setitem__, lambda _: False))
    assert str(log_path) in str(outcomes[0])
    assert "ZeroDivisionError" in log_path.read_text()
