import numpy as np

from napari_cervix.gui.annotation.text_placement import choose_text_positions


def test_label_moves_below_a_cell_that_has_a_nucleus_above_it():
    def is_on_nucleus(points):
        return np.linalg.norm(points - (100, 60), axis=-1) < 15

    x, y = choose_text_positions(["HSIL"], np.array([(100, 100)]), np.array([(30, 30)]), 1, is_on_nucleus)[0]
    assert x == 100
    assert y > 130


def compute_coincident_positions(is_crowded):
    def is_on_nucleus(points):
        return np.full(points.shape[:-1], is_crowded)

    return choose_text_positions(["HSIL", "LSIL"], np.full((2, 2), 100), np.full((2, 2), 30), 1, is_on_nucleus)


def test_label_is_omitted_if_it_would_cover_a_nucleus_on_every_side():
    assert compute_coincident_positions(is_crowded=True) == {}


def test_labels_do_not_cover_each_other():
    (_, first_y), (_, second_y) = compute_coincident_positions(is_crowded=False).values()
    assert first_y < 100 < second_y
