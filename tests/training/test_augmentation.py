import torch

from napari_cervix.training.classifier.augmentation import augment_images


def test_augmentation_keeps_a_centered_cell_near_the_center_at_its_size():
    images = torch.full((40, 64, 64, 3), 250, dtype=torch.uint8)
    images[:, 27:37, 27:37] = 10
    all_false = torch.zeros(40, dtype=torch.bool)
    is_dark = augment_images(images, is_patch=all_false, is_crop=all_false).mean(3) < 140
    assert (is_dark[:, 22:42, 22:42].sum((1, 2)) == 100).all()
    assert is_dark.sum() == 4000
