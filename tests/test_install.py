import shutil
import site
import subprocess
import sys
import venv
from importlib.metadata import requires
from pathlib import Path

import pytest

from tests.support.doc_examples import REPOSITORY_DIRECTORY, extract_commands


def run_process(*command, cwd=None):
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def install_package(package, environment_directory):
    """Install into a new environment that shares our dependencies but not the checkout. Return the package's files."""
    venv.create(environment_directory)
    interpreter = environment_directory / "bin" / "python"
    site_directory = next(environment_directory.glob("lib/*/site-packages"))
    (site_directory / "shared.pth").write_text("\n".join(site.getsitepackages()))
    flags = ("--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile")
    run_process(interpreter, "-m", "pip", "install", *flags, package)
    files = {
        path.relative_to(site_directory): path.read_bytes() for path in site_directory.glob("napari_cervix/**/*.*")
    }
    script = "import napari_cervix; print(napari_cervix.__file__)"
    assert str(environment_directory) in run_process(interpreter, "-c", script, cwd=environment_directory)
    return files


@pytest.fixture(scope="module")
def installation_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("install")


@pytest.fixture(scope="module")
def installed_files(installation_directory):
    """The package's files by installation method. The source is deleted afterwards."""
    source_directory = installation_directory / "source"
    ignored = shutil.ignore_patterns("*.egg-info", "__pycache__")
    shutil.copytree(REPOSITORY_DIRECTORY / "src", source_directory / "src", ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY_DIRECTORY / name, source_directory)
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy"]):
        run_process("git", *arguments, cwd=source_directory)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delenv("PYTHONPATH", raising=False)
        git_files = install_package(f"git+{source_directory.as_uri()}", installation_directory / "git")
        run_process(sys.executable, "-m", "build", "--wheel", "--no-isolation", source_directory)
        wheel_files = install_package(*source_directory.glob("dist/*.whl"), installation_directory / "wheel")
        shutil.rmtree(source_directory)
        yield {"git": git_files, "wheel": wheel_files}


@pytest.fixture
def requirements():
    return " ".join(line for line in requires("napari-cervix") if "extra" not in line).lower()


def test_napari_accepts_the_manifest():
    npe2_path = Path(sys.executable).with_name("npe2")
    assert "valid!" in run_process(npe2_path, "validate", "--imports", REPOSITORY_DIRECTORY / "napari.yaml")


def test_dependencies_include_the_openslide_library(requirements):
    assert "openslide-bin" in requirements


def test_dependencies_include_no_qt_binding(requirements):
    assert "opencv-python-headless" in requirements
    assert not any(binding in requirements for binding in ("pyqt5", "pyqt6", "pyside"))


@pytest.mark.install
def test_wheel_and_git_url_install_the_same_files(installed_files):
    assert installed_files["wheel"] == installed_files["git"]


@pytest.mark.install
def test_tutorial_runs_on_the_installed_wheel(installed_files, installation_directory, tmp_path):
    for program, *arguments in extract_commands(REPOSITORY_DIRECTORY / "docs" / "tutorial.md"):
        if arguments[0] != "view":
            run_process(installation_directory / "wheel" / "bin" / program, *arguments, cwd=tmp_path)
    (report_path,) = tmp_path.glob("practice/synthetic-pap.ndpi.cervix/runs/*/report.html")
    assert "This slide is synthetic" in report_path.read_text()
    assert (tmp_path / "marks.ndpa").exists()
