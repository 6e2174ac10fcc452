import configparser
import json
import shlex
import subprocess
import sys

import pytest

MODULE_LISTING_SCRIPT = """
import atexit, sys
from napari_cervix.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main(sys.argv[1:])
"""


def list_imported_modules(*arguments):
    command = [sys.executable, "-c", MODULE_LISTING_SCRIPT, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_help_imports_no_heavy_library():
    modules = list_imported_modules("--help")
    assert "cyclopts" in modules
    assert modules.isdisjoint({"torch", "qtpy", "cv2", "napari", "numpy"})


def test_cpu_screening_imports_neither_torch_nor_qt(textured_slide_path):
    modules = list_imported_modules("screen", textured_slide_path, "--device", "cpu")
    assert "onnxruntime" in modules
    assert modules.isdisjoint({"torch", "qtpy"})


def test_info_prints_json(textured_slide_path, run_cli):
    metadata = json.loads(run_cli("info", textured_slide_path, "--json")[1])
    assert (metadata["width"], metadata["height"], metadata["planes"]) == (2048, 1536, 1)
    assert metadata["mpp"] == pytest.approx(0.228)
    assert metadata["levels"][1] == [1024, 768]


def test_info_names_the_scanner(textured_slide_path, run_cli):
    assert "hamamatsu" in run_cli("info", textured_slide_path)[1]


@pytest.mark.parametrize(
    ("arguments", "expected_cause"),
    [
        (["patches", "--out", "x", "--size", "3"], "size must be between 32 and 1024"),
        (["patches", "--out", "x", "--rule", "best"], "best"),
        (["screen", "--region", "1,2,3"], "is not X,Y,W,H"),
        (["train", "--out", "x"], "not a folder of labelled images"),
    ],
)
def test_invalid_argument_gives_one_line(textured_slide_path, run_cli, monkeypatch, arguments, expected_cause):
    monkeypatch.chdir(textured_slide_path.parent)
    status, _, stderr = run_cli(arguments[0], textured_slide_path, *arguments[1:])
    assert status != 0
    assert expected_cause in stderr
    assert stderr.count("\n") == 1


def test_launcher_starts_this_installation(run_cli, user_data_directory):
    assert run_cli("launcher")[0] == 0
    entry = configparser.RawConfigParser()
    entry.read(user_data_directory / "applications" / "napari-cervix.desktop")
    *command, slide_placeholder = shlex.split(entry["Desktop Entry"]["Exec"])
    assert slide_placeholder == "%f"
    assert "workbench" in subprocess.check_output([*command, "--help"], text=True)
