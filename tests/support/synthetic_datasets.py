"""Small labeled datasets of drawn cells, in which a large nucleus is abnormal."""

import cv2
import numpy as np
from PIL import Image

from napari_cervix.datasets.readers.herlev import LABELS_BY_DIRECTORY

NUCLEUS_RGB = (60, 40, 110)
HERLEV_NUCLEUS_RGB = (0, 0, 255)
HERLEV_CYTOPLASM_RGB = (0, 0, 128)


def draw_cell(radius_px, seed, height_px=64):
    """Return an RGB image of noise, 6 px wider than ``height_px``, with a central nucleus of ``radius_px``."""
    rgb = np.random.default_rng(seed).integers(170, 220, (height_px, height_px + 6, 3), np.uint8)
    return cv2.circle(rgb, (height_px // 2 + 3, height_px // 2), radius_px, NUCLEUS_RGB, cv2.FILLED)


def write_class_directories(
    directory, classes=("normal", "abnormal"), patient_count=12, images_per_patient=2, has_patient_directories=True
):
    """Write a subdirectory of ``directory`` for each of ``classes``, with larger nuclei in each later class."""
    for class_index, class_name in enumerate(classes):
        for image_index in range(patient_count * images_per_patient):
            image_directory = directory / class_name
            if has_patient_directories:
                image_directory /= f"patient{image_index // images_per_patient}"
            image_directory.mkdir(parents=True, exist_ok=True)
            rgb = draw_cell(6 + 9 * class_index, 1000 * class_index + image_index)
            Image.fromarray(rgb).save(image_directory / f"{image_index}.png")
    return directory


def write_herlev(directory, group_count=8):
    """Write two images and masks for each class and each of ``group_count`` groups, in Herlev's layout."""
    for class_index, directory_name in enumerate(LABELS_BY_DIRECTORY):
        class_directory = directory / "New database pictures" / directory_name
        class_directory.mkdir(parents=True)
        for image_index in range(2 * group_count):
            rgb = draw_cell(8 + 4 * class_index, 100 * class_index + image_index, 90)
            stem = f"{class_index}0{image_index // 2}-1-{image_index}"
            Image.fromarray(rgb).save(class_directory / f"{stem}.BMP")
            is_nucleus = (rgb == NUCLEUS_RGB).all(2, keepdims=True)
            mask = np.where(is_nucleus, HERLEV_NUCLEUS_RGB, HERLEV_CYTOPLASM_RGB).astype(np.uint8)
            Image.fromarray(mask).save(class_directory / f"{stem}-d.bmp")
    return directory
