"""Directory updates are all-or-nothing, and the temporary files of a dead writer are removed."""

import errno
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from napari_cervix import CervixError
from napari_cervix.io.atomic import require_empty_directory, write_atomically
from napari_cervix.io.records import read_record
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, load_model

OLD_FILES = {"run.json": '{"format": 1, "name": "old"}', "findings.csv": "old", "notes.txt": "the user's"}
NEW_FILES = {"run.json": '{"format": 1, "name": "new"}', "findings.csv": "new", "report.html": "new"}
RENAME_COUNT = 5
KILLED_UPDATE = f"""
import itertools, os, sys
from pathlib import Path
from napari_cervix.io.atomic import write_atomically

directory, marker_name, fatal_index = sys.argv[1:]
indices = itertools.count()
sys.addaudithook(lambda event, _: event == "os.rename" and next(indices) == int(fatal_index) and os._exit(9))
with write_atomically(Path(directory), marker_filename=marker_name) as path:
    path.mkdir()
    for name, text in ({NEW_FILES!r} | {{marker_name: {NEW_FILES["run.json"]!r}}}).items():
        (path / name).write_text(text)
"""
BLOCKED_WRITER = """
import sys
from pathlib import Path
from napari_cervix.io.atomic import write_atomically

with write_atomically(Path(sys.argv[1])) as path:
    path.mkdir()
    (path / "patch.png").write_text("pixels")
    print(flush=True)
    input()
"""


@dataclass
class Record:
    format: int
    name: str


def write_files(directory, files):
    directory.mkdir(parents=True)
    for name, text in files.items():
        (directory / name).write_text(text)
    return directory


def read_files(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def update_run(directory):
    with write_atomically(directory, marker_filename="run.json") as path:
        write_files(path, NEW_FILES)


def run_killed_update(directory, marker_name, fatal_index):
    command = [sys.executable, "-c", KILLED_UPDATE, directory, marker_name, str(fatal_index)]
    assert subprocess.run(command, check=False).returncode == 9


def write_other_output(directory):
    with write_atomically(directory / "other.txt") as path:
        path.write_text("other")


@contextmanager
def start_blocked_process(*arguments):
    with subprocess.Popen([sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.fixture
def run_directory(tmp_path):
    return write_files(tmp_path / "run", OLD_FILES)


def test_update_replaces_its_files_and_keeps_the_others(run_directory, tmp_path):
    update_run(run_directory)
    assert read_files(run_directory) == OLD_FILES | NEW_FILES
    assert list(tmp_path.iterdir()) == [run_directory]


@pytest.mark.parametrize("locked_name", NEW_FILES)
def test_failed_update_leaves_the_old_run(run_directory, tmp_path, monkeypatch, locked_name):
    replace = Path.replace
    has_failed = False

    def replace_failing_once(source, destination):
        nonlocal has_failed
        if not has_failed and run_directory / locked_name in (source, destination):
            has_failed = True
            raise PermissionError(errno.EACCES, "The file is open in another process")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace_failing_once)
    with pytest.raises(CervixError, match="open in another process"):
        update_run(run_directory)
    assert read_files(run_directory) == OLD_FILES
    assert list(tmp_path.iterdir()) == [run_directory]


@pytest.mark.parametrize("fatal_index", range(RENAME_COUNT))
def test_killed_update_is_rolled_back_on_read(run_directory, fatal_index):
    run_killed_update(run_directory, "run.json", fatal_index)
    assert read_record(run_directory / "run.json", Record, 1).name == "old"
    assert read_files(run_directory) == OLD_FILES


def test_model_opens_after_killed_update(tmp_path):
    model_directory = shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "model")
    run_killed_update(model_directory, "model.json", 2)
    assert load_model(model_directory).id == load_model().id


def test_output_of_killed_writer_is_removed_by_next_write(tmp_path):
    with start_blocked_process("-c", BLOCKED_WRITER, tmp_path / "patches"):
        assert list(tmp_path.rglob("patch.png"))
    write_other_output(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["other.txt"]


def test_output_of_live_process_is_not_removed(tmp_path):
    with start_blocked_process("-c", BLOCKED_WRITER, tmp_path / "patches") as process:
        write_other_output(tmp_path)
        process.communicate(b"\n")
    assert read_files(tmp_path / "patches") == {"patch.png": "pixels"}


def test_output_of_own_process_is_not_removed(tmp_path):
    with write_atomically(tmp_path / "patches") as path:
        write_files(path, {"patch.png": "pixels"})
        write_other_output(tmp_path)
    assert read_files(tmp_path / "patches") == {"patch.png": "pixels"}


@pytest.mark.parametrize("age_s", [0, 86400])
def test_lockless_output_of_earlier_release_is_removed(tmp_path, monkeypatch, age_s):
    monkeypatch.setattr("psutil.process_iter", lambda _: [])
    abandoned_directory = write_files(tmp_path / ".0123456789ab.part", {"patch.png": "pixels"})
    os.utime(abandoned_directory, (time.time() - age_s,) * 2)
    require_empty_directory(tmp_path / "patches")
    assert list(tmp_path.iterdir()) == []


def test_lockless_output_is_not_removed_while_earlier_release_runs(tmp_path):
    script_path = tmp_path / "napari-cervix"
    script_path.write_text("print(flush=True); input()")
    with start_blocked_process(script_path):
        live_directory = write_files(tmp_path / ".0123456789ab.part", {"patch.png": "pixels"})
        # A process's start time is known only to about a second.
        os.utime(live_directory, (time.time() + 10,) * 2)
        write_other_output(tmp_path)
    assert read_files(live_directory) == {"patch.png": "pixels"}


def test_partial_file_of_another_program_is_not_removed(tmp_path):
    download_path = tmp_path / ".my-downloads.part"
    download_path.write_text("download")
    os.utime(download_path, (0, 0))
    write_other_output(tmp_path)
    assert download_path.read_text() == "download"


def test_read_only_parent_is_refused_although_os_access_allows_it(tmp_path, monkeypatch):
    def raise_access_denied(*_, **__):
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as windows:
        windows.setattr(os, "access", lambda *_, **__: True)
        windows.setattr(os, "open", raise_access_denied)
        with pytest.raises(CervixError, match="read-only"):
            require_empty_directory(tmp_path / "patches")
