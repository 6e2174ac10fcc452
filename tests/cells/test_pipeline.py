import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.cells.options import CellOptions
from napari_cervix.cells.pipeline import run_cell_detection
from napari_cervix.cells.segmenters.radial import RadialSegmenter
from napari_cervix.cells.store import STORE_FILENAME, CellStore
from napari_cervix.jobs.job import Cancelled, make_cancellable, run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.models.errors import ModelKindError
from tests.support.slide_factories import corrupt_level, create_background, write_slide
from tests.support.synthetic_cells import compute_dice

FIRST_CELL_REGION = shapely.box(0, 0, 700, 700)


def read_stored_cells(slide):
    store = CellStore(slide)
    return store.read_cells(store.list_cells().ids)


def find_best_outline(slide, expected_outline):
    return max(read_stored_cells(slide).outlines, key=lambda outline: compute_dice(outline, expected_outline))


def test_each_squamous_cell_is_counted_and_no_neutrophil(six_cell_slide, six_cell_annotations):
    assert run_to_completion(run_cell_detection(six_cell_slide)).cell_count == len(six_cell_annotations)


def test_outlines_match_the_true_ones(detected_slide, six_cell_annotations):
    for expected_outline in six_cell_annotations:
        assert compute_dice(find_best_outline(detected_slide, expected_outline), expected_outline) > 0.8


def test_overlapping_cells_get_overlapping_outlines(detected_slide, six_cell_annotations):
    expected_outlines = six_cell_annotations[4:]
    outlines = [find_best_outline(detected_slide, expected_outline) for expected_outline in expected_outlines]
    assert shapely.intersection(*outlines).area > 0.5 * shapely.intersection(*expected_outlines).area


def test_outlines_are_valid_and_cover_their_nuclei(detected_slide):
    cells = read_stored_cells(detected_slide)
    assert shapely.is_valid([cells.outlines, cells.nuclei]).all()
    assert shapely.covers(shapely.buffer(cells.outlines, 1), cells.nuclei).all()


def test_cells_on_tile_borders_are_detected_once_and_complete(synthetic_slide_path, monkeypatch):
    slide = open_slide(synthetic_slide_path)
    region = shapely.box(2000, 2000, 4000, 4000)
    run_to_completion(run_cell_detection(slide, region=region))
    expected = read_stored_cells(slide)
    monkeypatch.setattr(RadialSegmenter, "MAX_TILE_SIZE_PX", 300)
    run_to_completion(run_cell_detection(slide, region=region))
    tiled = read_stored_cells(slide)
    assert len(tiled) == len(expected) > 40
    for outline, nucleus in zip(expected.outlines, expected.nuclei, strict=True):
        index = shapely.distance(shapely.centroid(tiled.nuclei), nucleus.centroid).argmin()
        assert compute_dice(tiled.nuclei[index], nucleus) > 0.99
        assert compute_dice(tiled.outlines[index], outline) > 0.9


@pytest.mark.parametrize("method", ["default", "paper"])
def test_background_gives_no_cells_and_no_error(tmp_path, run_cli, method):
    noise = np.random.default_rng(0).integers(0, 5, (512, 1024, 3), np.uint8)
    slide_path = write_slide(tmp_path / "background.ndpi", create_background(1024, 512) + noise)
    status, _, _ = run_cli("cells", slide_path, "--out", tmp_path / "cells.geojson", "--method", method)
    assert status == 0
    assert json.loads((tmp_path / "cells.geojson").read_bytes())["features"] == []


def test_detecting_a_region_replaces_only_its_cells(six_cell_slide):
    store = CellStore(six_cell_slide)
    run_to_completion(run_cell_detection(six_cell_slide))
    previous_ids = set(store.list_cells().ids)
    run_to_completion(run_cell_detection(six_cell_slide, CellOptions(edge_threshold=40), FIRST_CELL_REGION))
    ids = set(store.list_cells().ids)
    assert len(ids) == 6
    assert len(ids & previous_ids) == 5


def test_detection_changes_no_annotation(six_cell_slide):
    annotation = Annotation(shapely.box(300, 300, 500, 500), "HSIL")
    Document(six_cell_slide).put([annotation])
    for _ in range(2):
        run_to_completion(run_cell_detection(six_cell_slide, region=FIRST_CELL_REGION))
    assert list(Document(six_cell_slide)) == [annotation]


def test_given_screener_is_recorded(six_cell_slide):
    model = load_model()
    run_to_completion(run_cell_detection(six_cell_slide, region=FIRST_CELL_REGION, model=model))
    assert CellStore(six_cell_slide).read_metadata()["options of default"]["model"] == model.id


def test_classifier_is_rejected_as_the_screener(six_cell_slide):
    screener = load_model()
    card = replace(screener.card, kind="patch", sha256=dict.fromkeys(screener.card.sha256, "0" * 64))
    with pytest.raises(ModelKindError):
        run_to_completion(run_cell_detection(six_cell_slide, model=replace(screener, card=card)))
    assert not len(CellStore(six_cell_slide).list_cells())


def test_cancelling_retains_the_finished_tiles(synthetic_slide_path, monkeypatch):
    monkeypatch.setattr(RadialSegmenter, "MAX_TILE_SIZE_PX", 1024)
    slide = open_slide(synthetic_slide_path)
    store = CellStore(slide)
    with pytest.raises(Cancelled):
        run_to_completion(make_cancellable(run_cell_detection(slide), lambda: len(store.list_cells()) > 0))
    _, y = store.list_cells().centers.T
    assert 0 < y.max() < slide.height / 2


def test_corrupt_slide_gives_the_readable_cells_and_an_error(synthetic_slide_path, run_cli):
    slide_path = corrupt_level(synthetic_slide_path, level=0)
    status, _, error = run_cli("cells", slide_path, "--mpp", 0.456, "--region", "2600,2600,900,900")
    assert status == 1
    override_notice, error_message = error.splitlines()
    assert "overrides the scale" in override_notice
    assert "damaged" in error_message
    assert len(read_stored_cells(open_slide(slide_path, 0.456)))


@pytest.mark.parametrize(
    ("arguments", "expected_cause"),
    [
        (["--out", "cells.xml"], ".geojson or .csv"),
        (["--region", "9000,0,9,9"], "no pixels"),
        (["--within", "regions"], "no regions"),
    ],
)
def test_invalid_request_gives_a_one_line_error(six_cell_slide, run_cli, arguments, expected_cause):
    status, _, error = run_cli("cells", six_cell_slide.path, *arguments)
    assert status == 1
    assert error.count("\n") == 1
    assert expected_cause in error


def test_corrupt_store_is_named_and_not_overwritten(six_cell_slide):
    content = b"not a database" * 100
    store_path = six_cell_slide.work_directory.ensure_writable() / STORE_FILENAME
    store_path.write_bytes(content)
    with pytest.raises(CervixError, match=STORE_FILENAME):
        run_to_completion(run_cell_detection(six_cell_slide))
    assert store_path.read_bytes() == content
