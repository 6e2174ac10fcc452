import numpy as np
import pytest
import shapely
from napari.layers import Image, Points, Shapes

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import read_annotation_file
from napari_cervix.errors import CervixError
from napari_cervix.gui.plugin.writer import write_geojson

TRANSFORMS = {
    "affine": {"affine": [[0, 2, 30], [1, 0, 40], [0, 0, 1]]},
    "rotate": {"rotate": 30},
    "shear": {"shear": [0.5]},
    "combined": {"affine": [[0, 2, 30], [1, 0, 40], [0, 0, 1]], "rotate": 30, "shear": [0.5], "translate": (7, 9)},
}
VERTICES = np.array([(10.0, 20.0), (50.0, 25.0), (30.0, 80.0)])


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "layers.geojson"


@pytest.fixture
def driver(reused_gui_driver, textured_slide_path):
    reused_gui_driver.open_slide(textured_slide_path)
    return reused_gui_driver


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_writer_applies_layer_transform(output_path, transform):
    layers = [Points(VERTICES, **transform), Shapes([VERTICES], shape_type="path", **transform)]
    write_geojson(str(output_path), [layer.as_layer_data_tuple() for layer in layers])
    coordinates = shapely.get_coordinates([annotation.geometry for annotation in read_annotation_file(output_path)])
    world_yx = np.array([layer.data_to_world(vertex) for layer in layers for vertex in VERTICES])
    assert coordinates == pytest.approx(world_yx[:, ::-1] + 0.5, abs=0.01)


def test_writer_rejects_selection_without_geometry(output_path):
    with pytest.raises(CervixError, match="cannot store these layers: photograph"):
        write_geojson(str(output_path), [Image(np.zeros((4, 4)), name="photograph").as_layer_data_tuple()])
    assert not output_path.exists()


def test_writer_combines_slide_annotations_with_user_layer(driver, output_path):
    polygon = shapely.box(100, 100, 900, 900).difference(shapely.box(300, 300, 500, 500))
    driver.context.editor.save_annotation(Annotation(polygon, "HSIL"))
    driver.viewer.add_points([(9.5, 19.5)], name="LSIL", scale=(0.228, 0.228), units="µm")
    driver.viewer.layers.save(str(output_path), plugin="napari-cervix")
    slide_annotation, layer_annotation = read_annotation_file(output_path)
    assert slide_annotation.geometry == polygon
    assert layer_annotation.label == "LSIL"
    assert layer_annotation.geometry.coords[0] == pytest.approx((20, 10))


def test_writer_converts_layer_units(driver, output_path):
    driver.viewer.add_points([(99.5, 199.5)], scale=(0.000228, 0.000228), units="mm")
    driver.viewer.layers.save(str(output_path), plugin="napari-cervix")
    (annotation,) = read_annotation_file(output_path)
    assert annotation.geometry.coords[0] == pytest.approx((200, 100), abs=0.01)


def test_saving_all_layers_with_heatmap_writes_annotations_and_names_skipped_layers(driver, output_path):
    driver.context.editor.save_annotation(Annotation(shapely.Point(200, 200), "HSIL"))
    driver.components.heatmap_layer.overlay.draw_image(np.zeros((6, 8, 4), np.uint8), 0.5, True)
    driver.viewer.add_labels(np.zeros((8, 8), np.uint8), name="painted", units="µm")
    assert driver.viewer.layers.save(str(output_path)) == [str(output_path)]
    assert [annotation.label for annotation in read_annotation_file(output_path)] == ["HSIL"]
    assert driver.notifications == ["GeoJSON cannot store these layers: painted. Save them separately."]
