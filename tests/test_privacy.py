import os
import subprocess
import sys
from pathlib import Path

import napari_cervix
from tests.support.slide_factories import SENTINEL_NAME

TELEMETRY_CHECK_SCRIPT = """
import os, sys
class ImportObserver:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, ImportObserver())
import huggingface_hub.constants
import napari_cervix.inference.backends.onnx, napari_cervix.models.networks.pretrained
assert "onnxruntime" in sys.modules and huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
"""


def test_datasets_and_models_contain_no_name_patient_or_path(patch_dataset_directory, patch_model):
    secrets = (SENTINEL_NAME, str(Path(napari_cervix.__file__).parent), sys.prefix)
    directories = (patch_dataset_directory, patch_model.directory)
    paths = [path for directory in directories for path in directory.rglob("*") if path.is_file()]
    assert len(paths) > 100
    for path in paths:
        content = path.name.encode() + path.read_bytes()
        assert not [secret for secret in secrets if secret.encode() in content], path


def test_only_the_identified_report_names_the_slide(synthetic_slide_path, patch_model):
    run_directory = napari_cervix.screen_slide(synthetic_slide_path, patch_model).directory
    naming_files = [path.name for path in run_directory.iterdir() if SENTINEL_NAME.encode() in path.read_bytes()]
    assert naming_files == ["report.html"]
    assert (run_directory / "report-deidentified.html").exists()


def test_telemetry_is_disabled_before_its_libraries_load():
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0", "DO_NOT_TRACK": "0"}
    assert subprocess.run([sys.executable, "-c", TELEMETRY_CHECK_SCRIPT], env=environment).returncode == 0
