"""The values in ``tests/fixtures/format_1``. They differ from the defaults, so that a lost field fails a comparison.

Identifiers here follow the code. String literals, dictionary keys included, are stored data and must not change.
"""

import base64
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.ink.region_merge import InkRegion
from napari_cervix.models.card import ModelCard, TrainingData
from napari_cervix.models.preprocessing import Preprocessing
from napari_cervix.screening.findings import Finding
from napari_cervix.screening.quality_control import QualityMetrics
from napari_cervix.screening.run_record import ModelSummary, RunRecord

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format_1"
CLEAN_ID = "8f36e8a47951ff9d"
INKED_ID = "5ecd32af4599b677"
MPP = 0.37
VERSIONS = {"napari-cervix": "0.1.0"}
TIMESTAMP = "2026-03-04T05:06:07+00:00"


def assert_json_preserved(written_path, fixture_path):
    """Assert that today's writer keeps every key and value of a fixture, except versions. It may add keys."""
    expected = json.loads(fixture_path.read_bytes())
    expected.pop("versions", None)
    assert _select_keys(json.loads(written_path.read_bytes()), expected) == expected


def _select_keys(actual, expected):
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: _select_keys(actual[key], expected[key]) for key in expected if key in actual}
    return actual


def unpack_model(model_directory):
    """The weights are periodic, so that their archive is small."""
    shutil.unpack_archive(model_directory / "weights.tar.xz", model_directory)
    return model_directory


def create_annotation(id, geometry, label, **fields):
    return Annotation(geometry, label, **{"id": id, "author": "Dr. Doe", "timestamp": TIMESTAMP} | fields)


OUTLINED_CELL = create_annotation(
    "outlined",
    shapely.box(40.25, 50.5, 140.75, 130),
    "HSIL",
    shape_type="box",
    nucleus=shapely.box(70, 70, 100.5, 100),
    plane=-2,
    origin="graph",
    color="#123456",
    name="Zelle ä",
    note="Line 1\nLine 2",
)
SECOND_READER_POINT = create_annotation("point", shapely.Point(300.5, 60.25), "NILM", origin="model", author="Dr. Roe")
CUSTOM_LABEL_CELL = create_annotation(
    "custom",
    shapely.Polygon([(200, 250), (230, 230), (260, 250), (230, 270)]),
    "Own label",
    shape_type="ellipse",
    origin="imported",
)
REVIEWED_AREA = create_annotation("reviewed", shapely.box(0, 0, 400, 300) - shapely.box(10, 10, 20, 20), "Reviewed")
PEN_MARK = InkRegion("ring", shapely.box(300, 200, 420, 320), shapely.box(312.5, 193, 432.5, 313))
REGION = create_annotation("region", PEN_MARK.target_geometry, "Region", origin="ink", name="ring", author="")
ANNOTATIONS = [OUTLINED_CELL, SECOND_READER_POINT, CUSTOM_LABEL_CELL, REVIEWED_AREA, REGION]
PENDING_CELL = create_annotation("pending", shapely.Point(450, 40), "LSIL")

INKED_TO_CLEAN = [[1.0, 0.0, 12.5], [0.0, 1.0, -7.0], [0.0, 0.0, 1.0]]
VISITED_MASK = np.tri(256, dtype=bool)
METADATA = {
    "patient": "P-0042",
    "diagnosis": "HSIL",
    "ndpa": "ab" * 32,
    "regions done": ["region"],
    "marks seen": {
        INKED_ID: {"region": {"mark": PEN_MARK.inked_geometry.wkb_hex, "placed": PEN_MARK.target_geometry.wkb_hex}}
    },
    "tour": {
        "seen": base64.b64encode(np.packbits(VISITED_MASK)).decode(),
        "field": [10, 20, 200, 150],
        "magnification": 20,
    },
    "tour dr. roe": {"seen": base64.b64encode(np.packbits(~VISITED_MASK)).decode(), "field": None, "magnification": 40},
}

CELL_OUTLINES = [shapely.box(10, 20, 110, 120), shapely.box(200, 220, 280, 290)]
CELL_NUCLEI = [shapely.box(50, 60, 70, 80), shapely.box(230, 240, 260, 270)]
CELL_DENSITIES = [0.625, 0.875]
REFERENCE_AREA_PX = 321.5

PARTIAL_RUN = RunRecord(
    status="partial",
    is_cancelled=True,
    slide_id=CLEAN_ID,
    mpp=MPP,
    is_icc_applied=True,
    plane_count=3,
    region=(8, 16, 400, 300),
    screened_fraction=0.625,
    unreadable_fraction=0.125,
    ink_mm2=0.002,
    quality=QualityMetrics(1234, 0.375, True),
    warnings=["A stored warning."],
    model=ModelSummary("0123456789ab", "lean-resnet18", "A stored limitation.", ["A credit"]),
    threshold=0.3,
    device="cuda",
    started_at=TIMESTAMP,
    duration_s=12.5,
    options={
        "preparation": "conventional",
        "within": "regions",
        "ink": "screen",
        "focus": "each-cell",
        "device": "cuda",
    },
    versions=VERSIONS,
)
FINDINGS = [Finding(85.5, 90.5, 0.875, "High grade", -1), Finding(230.0, 250.5, 0.25, "Low grade", 1)]
FEATURE_VECTORS = np.arange(12, dtype=np.float16).reshape(2, 6)
HEATMAP = np.array([[0, 0.875, np.nan, 0], [0.125, 0, 0.25, np.nan], [0, 0, 0.5, 1]], np.float32)

CLASSIFIER_CARD = ModelCard(
    kind="patch",
    network="small-cnn",
    mpp=0.6,
    input_size_px=48,
    preprocessing=Preprocessing(
        has_scale=False,
        is_stretched=True,
        is_cropped=True,
        is_single_cell=True,
        input_type="enhanced",
        enhancement="ycbcr",
    ),
    test_time_augmentation=True,
    classes=("normal", "low", "high"),
    labels=("NILM", "LSIL", "HSIL"),
    normalization={"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
    threshold=0.4,
    calibration=(1.5, -0.25),
    limitations="A stored limitation.",
    training_data=TrainingData(
        slide_ids=[CLEAN_ID],
        class_counts={"normal": 7, "abnormal": 5},
        is_synthetic=True,
        credits=["A credit"],
        stain_descriptors=[[0.1, 0.2, 0.3]],
        image_digests=["1111111111111111"],
        dataset_ids=["2222222222222222"],
        normal_labels=["Metaplastic"],
    ),
    metrics={"auc": 0.75, "accuracy": 0.625, "recall": 0.5, "specificity": 0.875, "cautions": ["A stored warning."]},
    options={"kind": "patch", "classes": "3", "batch": 16, "rate": 0.004, "share": 0.5},
    versions=VERSIONS,
)
SCREENER_CARD = replace(
    CLASSIFIER_CARD,
    kind="screener",
    network="lean-resnet18",
    mpp=0.912,
    input_size_px=None,
    preprocessing=Preprocessing(),
    test_time_augmentation=False,
    classes=("normal", "low grade", "high grade"),
    labels=(),
    normalization={"mean": [1.0] * 3, "std": [64 / 255] * 3},
    training_data=TrainingData([INKED_ID], {"low grade": 7, "high grade": 5}, True),
    metrics={"average_precision": 0.75, "recall": 0.5, "false_findings": 3, "cautions": ["A stored warning."]},
    options={"kind": "screener"},
)
MODEL_INPUT = (np.arange(48 * 48 * 3) ** 2 % 251).astype(np.uint8).reshape(1, 48, 48, 3)
BATCH_SCREEN_FLAGS = ["--preparation", "liquid-based", "--ink", "screen", "--focus", "default-plane", "--device", "cpu"]
