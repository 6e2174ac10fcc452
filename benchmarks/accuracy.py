"""The bundled screener on CRIC's test fields, and its crowded groups on `tct`, through the default screening job."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.fields import TCT_NORMAL_CLASSES, compute_field_area_mm2, read_tct_crops
from benchmarks.harness import DATA_DIRECTORY
from napari_cervix import load_model, open_slide, screen_slide
from napari_cervix.datasets.readers.cric import CRIC_MPP, read_cric
from napari_cervix.datasets.taxonomy import GRADES_BY_LABEL
from napari_cervix.evaluation.detection_metrics import DetectionMatches, match_detections
from napari_cervix.geometry.box import Box
from napari_cervix.models.screener_spec import CLASSIFIER_MPP

RESAMPLE_COUNT = 1000
MIN_GROUP_SIZE_UM = 40
"""An AGC crop counts as a group if both of its sides reach this. Smaller ones show one to a few cells."""
MOSAIC_WIDTH_PX = 8192
MOSAIC_GAP_PX = 192
"""More than the minimum separation of groups, so that no crop suppresses another's."""


def match_field(image, model):
    with open_slide(image.path, CRIC_MPP) as slide, tempfile.TemporaryDirectory() as output_directory:
        findings = screen_slide(slide, model, output_directory=output_directory).findings
    is_abnormal = np.isin(image.labels, list(GRADES_BY_LABEL))
    return match_detections(
        findings[["x", "y"]].to_numpy() * CRIC_MPP,
        findings.score.to_numpy(),
        image.points[is_abnormal] * CRIC_MPP,
        np.array([GRADES_BY_LABEL[label] for label in image.labels if label in GRADES_BY_LABEL], int),
        image.points[~is_abnormal] * CRIC_MPP,
    )


def bootstrap_average_precision(groups):
    """Return the 95% bootstrap interval over ``groups`` of matches."""
    rng = np.random.default_rng(0)
    values = []
    for _ in range(RESAMPLE_COUNT):
        resample = [groups[index] for index in rng.integers(len(groups), size=len(groups))]
        values.append(DetectionMatches.concatenate(resample).compute_average_precision())
    return np.nanquantile(values, [0.025, 0.975])


def write_crop_mosaic(path, crops):
    """Write ``crops`` in rows on a white background, and return the box of each."""
    boxes = []
    x = y = bottom = MOSAIC_GAP_PX
    for rgb in crops:
        height, width = rgb.shape[:2]
        if x + width > MOSAIC_WIDTH_PX:
            x = MOSAIC_GAP_PX
            y = bottom
        boxes.append(Box(x, y, width, height))
        x += width + MOSAIC_GAP_PX
        bottom = max(bottom, y + height + MOSAIC_GAP_PX)
    mosaic = np.full((bottom, MOSAIC_WIDTH_PX, 3), 255, np.uint8)
    for rgb, box in zip(crops, boxes, strict=True):
        mosaic[box.y : box.y + box.height, box.x : box.x + box.width] = rgb
    tifffile.imwrite(path, mosaic, tile=(512, 512), compression="zlib")
    return boxes


def print_listed_groups(model, group_crops, normal_crops):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "groups.tif"
        group_boxes = write_crop_mosaic(path, group_crops + normal_crops)[: len(group_crops)]
        with open_slide(path, CLASSIFIER_MPP) as slide:
            groups = screen_slide(slide, model, output_directory=Path(directory) / "run").crowded_groups
    is_inside = np.array([box.contains_points(groups.xy) for box in group_boxes])
    print(
        f"tct AGC groups listed as crowded, among {sum(map(compute_field_area_mm2, normal_crops)):.1f} mm² of "
        f"infections: {is_inside.any(1).sum()} of {len(group_crops)}, "
        f"and {is_inside[:, :6].any(0).sum()} of the first 6 entries"
    )


def main():
    model = load_model()
    matches_by_group = defaultdict(list)
    for image in read_cric(DATA_DIRECTORY / "cric" / "test"):
        matches_by_group[image.group].append(match_field(image, model))
    groups = [DetectionMatches.concatenate(matches) for matches in matches_by_group.values()]
    print("CRIC test:", DetectionMatches.concatenate(groups).compute_metrics(model.card.threshold))
    print("Average precision, 95% bootstrap interval: {:.2f} to {:.2f}".format(*bootstrap_average_precision(groups)))
    group_crops = [rgb for rgb in read_tct_crops("AGC") if min(rgb.shape[:2]) * CLASSIFIER_MPP >= MIN_GROUP_SIZE_UM]
    print_listed_groups(model, group_crops, [])
    print_listed_groups(model, group_crops, read_tct_crops(*TCT_NORMAL_CLASSES))


if __name__ == "__main__":
    main()
