from dataclasses import replace

import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.regions import get_regions, is_region_done, set_region_done
from napari_cervix.ink.region_merge import InkRegion, merge_regions


def create_rings(*center_ys, offset=0, radius=100):
    circles = [shapely.Point(500, y).buffer(radius) for y in center_ys]
    return [InkRegion("ring", circle, shapely.transform(circle, lambda xy: xy + offset)) for circle in circles]


def test_second_detection_keeps_every_user_edit(textured_document):
    merge_regions(textured_document, "scan", create_rings(200, 500, 800, 1100))
    done, reshaped, deleted, unedited = get_regions(textured_document)
    set_region_done(textured_document, done, True)
    reshaped = replace(reshaped, geometry=shapely.box(400, 400, 700, 600))
    added = Annotation(shapely.box(1500, 1300, 1600, 1400), "Region")
    textured_document.put([reshaped, added], [deleted.id])

    reopened = Document(textured_document.slide)
    merge_regions(reopened, "scan", create_rings(200, 500, 800, 1100, offset=150, radius=60))
    assert {region.id for region in get_regions(reopened)} == {done.id, reshaped.id, unedited.id, added.id}
    assert reopened[reshaped.id] == reshaped
    assert is_region_done(reopened, reopened[done.id])


def test_second_detection_moves_an_unedited_region_as_one_undo_step(textured_document):
    merge_regions(textured_document, "scan", create_rings(1100))
    (region,) = get_regions(textured_document)
    merge_regions(textured_document, "scan", create_rings(1100, offset=150, radius=60))
    assert textured_document[region.id].geometry.centroid.x == pytest.approx(650)
    textured_document.undo()
    assert textured_document[region.id] == region


def test_region_of_an_undetected_mark_is_deleted_unless_edited(textured_document):
    merge_regions(textured_document, "scan", create_rings(200, 500))
    edited, _ = get_regions(textured_document)
    set_region_done(textured_document, edited, True)
    merge_regions(textured_document, "scan", [])
    assert get_regions(textured_document) == [edited]


def test_second_inked_scan_adds_only_new_regions(textured_document):
    merge_regions(textured_document, "first", create_rings(200, 500))
    merge_regions(textured_document, "second", create_rings(502, 800))
    assert [round(region.geometry.centroid.y) for region in get_regions(textured_document)] == [200, 500, 800]


def test_undone_regions_are_added_again(textured_document):
    merge_regions(textured_document, "scan", create_rings(200))
    textured_document.undo()
    merge_regions(textured_document, "scan", create_rings(200))
    assert len(get_regions(textured_document)) == 1
