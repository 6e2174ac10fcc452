import numpy as np
import shapely

from napari_cervix.geometry.label_images import rasterize_label_image, vectorize_label_image


def test_label_image_survives_a_round_trip_with_holes_and_touching_objects():
    label_image = np.zeros((9, 12), np.int32)
    label_image[:7, :7] = 1
    label_image[2:4, 2:4] = 0
    label_image[1:, 7:] = 2
    geometries = [geometry for _, geometry in vectorize_label_image(label_image)]
    assert np.array_equal(rasterize_label_image(geometries, label_image.shape), label_image)


def test_empty_label_image_has_no_objects():
    assert list(vectorize_label_image(np.zeros((3, 3), np.uint8))) == []


def test_smaller_geometry_takes_precedence_in_an_overlap():
    label_image = rasterize_label_image([shapely.box(1, 1, 2, 2), shapely.box(0, 0, 9, 9)], (3, 3))
    assert label_image[1].tolist() == [2, 1, 2]
